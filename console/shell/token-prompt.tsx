import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { setToken, tokenTrouble } from "../lib/http.js";
import { Button } from "../ui/button.js";
import { Note } from "../ui/states.js";
import { Logo } from "./logo.js";

export function TokenPrompt({ isRefused }: { isRefused: boolean }): VNode {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => input.current!.focus(), []);
  const submit = (event: Event): void => {
    event.preventDefault();
    setToken(input.current!.value.trim());
    tokenTrouble.set(undefined);
  };
  return (
    <main class="token-prompt">
      <form class="card stack" onSubmit={submit}>
        <Logo />
        <h1>This server needs a token</h1>
        <p class="muted">
          Enter a line of its <code>--token-file</code>. It is kept until you close this tab.
        </p>
        {isRefused && <Note tone="error">That is not one of this server’s tokens.</Note>}
        <label class="field">
          Token
          <input
            ref={input}
            type="password"
            required
            pattern="\s*[!-~]+\s*"
            title="Printable ASCII, without spaces"
            autocomplete="current-password"
          />
        </label>
        <Button tone="primary" type="submit">
          Open the console
        </Button>
      </form>
    </main>
  );
}
