import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { csrf } from "hono/csrf";
import { HTTPException } from "hono/http-exception";
import { type Database, honoMiddleware, StatusError } from "kindred-datastore";
import { count, erase, latest, search, sign } from "./guestbook.js";
import { Greeting } from "./models.js";
import { page } from "./page.js";

export function createApp(db: Database): Hono {
  const app = new Hono();
  app.use(csrf(), bodyLimit({ maxSize: 64 * 1024 }), honoMiddleware(db));

  app.get("/", async (c) => {
    const { q, by = null, after = null } = c.req.query();
    const [entries, total] = await Promise.all([q ? search(q, after) : latest(after, by), count()]);
    return c.html(page(entries, total, c.req.query()));
  });

  app.post("/sign", async (c) => {
    const form = new URLSearchParams(await c.req.text());
    await sign(form.get("handle") ?? "", form.get("text") ?? "");
    return c.redirect("/", 303);
  });

  app.post("/erase", async (c) => {
    const form = new URLSearchParams(await c.req.text());
    await erase(Greeting.parseKey(form.get("key") ?? ""));
    return c.redirect("/", 303);
  });

  app.onError((error, c) => {
    if (error instanceof HTTPException) return error.getResponse();
    if (error instanceof StatusError && error.status === "INVALID_ARGUMENT") return c.text(error.message, 400);
    console.error(error);
    return c.text("Something went wrong.", 500);
  });
  return app;
}
