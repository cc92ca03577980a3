// A web app on an embedded database, for the target `middleware`: node app.ts FRAMEWORK traced|plain
// Each request makes a get, a second get that the cache answers, and a query of 20 entities.
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import express from "express";
import { Hono } from "hono";
import { times } from "../model/random.js";
import { loadKindred } from "../models/kindred.js";
import { CITIES, USERS, type Framework } from "./site.js";

// tsx turns them on, and they make each call site dearer than it is under plain node.
process.setSourceMapsEnabled(false);

const { expressMiddleware, honoMiddleware, httpMiddleware, model, open, p } = await loadKindred();
const isTraced = process.argv[3] === "traced";
const db = await open({ store: "memory", traceMib: isTraced ? undefined : 0 });

const User = model("User", { id: "name" }, { city: p.string().indexed(), karma: p.int(), bio: p.text() });
await db.run(() =>
  User.putMany(times(USERS, (n) => ({ id: `u${n}`, city: `c${n % CITIES}`, karma: n, bio: "x".repeat(200) }))),
);

async function page(id: string): Promise<string> {
  const { city } = (await User.get(id))!;
  const neighbours = await User.query().where("city", "==", city).limit(20).all();
  return `${(await User.get(id))!.karma} ${neighbours.filter(({ bio }) => bio).length}`;
}
const answer = isTraced ? page : (id: string): Promise<string> => db.run(() => page(id));

const LISTENERS: Record<Framework, () => RequestListener> = {
  "node:http"() {
    const handle: RequestListener = ({ url }, response) =>
      void answer(url!.split("/").at(-1)!).then((text) => response.end(text));
    const traced = httpMiddleware(db, handle, { route: () => "/users/:id" });
    return isTraced ? (request, response) => void traced(request, response) : handle;
  },
  Express() {
    const app = express();
    if (isTraced) app.use(expressMiddleware(db));
    return app.post("/users/:id", async ({ params }, response) => response.end(await answer(params.id)));
  },
  Hono() {
    const app = new Hono();
    if (isTraced) app.use(honoMiddleware(db));
    const listener = getRequestListener(
      app.post("/users/:id", async (c) => c.text(await answer(c.req.param("id")))).fetch,
    );
    return (request, response) => void listener(request, response);
  },
};

const server = createServer(LISTENERS[process.argv[2] as Framework]()).listen(0, "127.0.0.1", () =>
  console.log(`127.0.0.1:${(server.address() as AddressInfo).port}`),
);
