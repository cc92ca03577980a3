import { html } from "hono/html";
import type { Page } from "kindred-datastore";
import type { Entry } from "./guestbook.js";

type Html = ReturnType<typeof html>;

function entry({ greeting, author }: Entry): Html {
  return html`<article>
    <p>${greeting.text}</p>
    <form method="post" action="/erase">
      <a href="/?by=${encodeURIComponent(author)}">${author}</a>
      <time>${greeting.posted.toUTCString()}</time>
      <button name="key" value="${greeting.key.urlsafe()}">Erase</button>
    </form>
  </article>`;
}

export function page({ items, next }: Page<Entry>, total: number, query: Record<string, string>): Html {
  const older = next && `/?${new URLSearchParams({ ...query, after: next }).toString()}`;
  return html`<!doctype html>
    <meta name="viewport" content="width=device-width" />
    <title>Guestbook</title>
    <style>
      body {
        font: 1rem/1.5 system-ui;
        max-width: 36rem;
        margin: 2rem auto;
        padding: 0 1rem;
      }
      form {
        display: flex;
        gap: 0.5rem;
        margin: 0.5rem 0;
      }
      input[name="text"],
      input[name="q"],
      time {
        flex: 1;
      }
      article {
        border-top: 1px solid #ccc;
        margin-top: 1rem;
      }
    </style>
    <h1><a href="/">Guestbook</a></h1>
    <p>Greetings so far: ${total}</p>
    <form method="post" action="/sign">
      <input name="handle" aria-label="Handle" placeholder="handle" size="10" required />
      <input name="text" aria-label="Greeting" placeholder="Your greeting" required />
      <button>Sign</button>
    </form>
    <form>
      <input name="q" type="search" aria-label="Words" value="${query.q}" />
      <button>Search</button>
    </form>
    ${items.map(entry)} ${older && html`<a rel="next" href="${older}">Older</a>`}`;
}
