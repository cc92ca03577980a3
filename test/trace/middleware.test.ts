import { getRequestListener } from "@hono/node-server";
import express from "express";
import { Hono } from "hono";
import { describe, expect, test } from "vitest";
import { expressMiddleware, honoMiddleware, httpMiddleware, model, p, task } from "../../src/library/index.js";
import { range } from "../support/db.js";
import { listen, newTraceId, openAt, patternsOf, PLACES, traceparent } from "./support.js";

const User = model("User", { id: "name" }, { city: p.string(), karma: p.int().indexed().default(0) });

/** Each serves `handle(name)` at /users/:name. */
const FRAMEWORKS = {
  "node:http": (db, handle, options = {}) =>
    httpMiddleware(
      db,
      async (request, response) => {
        const text = await handle(/^\/users\/(\w+)/.exec(request.url)[1]).catch(() => undefined);
        response.writeHead(text ? 200 : 500).end(text);
      },
      { route: () => "/users/:name", ...options },
    ),
  Express(db, handle, options = {}) {
    const users = express
      .Router()
      .get("/:name", async ({ params }, response) => response.send(await handle(params.name)));
    return express().set("env", "test").use(expressMiddleware(db, options)).use("/users", users);
  },
  Hono(db, handle, options = {}) {
    const app = new Hono().use(honoMiddleware(db, options)).onError((_, c) => c.text("", 500));
    return getRequestListener(app.get("/users/:name", async (c) => c.text(await handle(c.req.param("name")))).fetch, {
      overrideGlobalObjects: false,
    });
  },
};

const text = async (url, init = {}) => (await fetch(url, init)).text();

describe.each(Object.entries(FRAMEWORKS))("%s", (_, appOf) => {
  test.each(PLACES)("traces a request %s", async (place) => {
    const { db, api } = await openAt(place);
    const weather = await listen((_, response) => response.end("sun"));
    async function showUser(name) {
      await User.put({ id: name, city: "Kyoto" });
      const user = await User.get(name);
      const sky = await fetch(`${weather}/cities/12345?key=SECRET`);
      return `${user.city}: ${await sky.text()}`;
    }
    const origin = await listen(appOf(db, showUser));
    const traceId = newTraceId();
    const headers = { traceparent: traceparent(traceId) };
    expect(await text(`${origin}/users/SECRET?x=SECRET`, { headers })).toBe("Kyoto: sun");

    const [trace] = await api.reported();
    const sites = [expect.stringMatching(/^showUser \(test.trace.middleware\.test\.ts:\d+:\d+\)$/)];
    expect(trace).toMatchObject({ path: "GET /users/:name", status: 200, traceId, calls: 2, cacheHits: 1, advice: [] });
    expect(trace.timeline).toMatchObject([
      { name: "Commit", sites, serverMs: expect.any(Number), operations: { classic: { writes: 4 } } },
      { name: "cache", sites },
      { name: "fetch", summary: `GET ${weather}/cities/:id`, sites },
    ]);
    expect((await api.overview()).byPath).toMatchObject([{ path: "GET /users/:name", requests: 1, calls: 2 }]);
    expect(await api.everything()).not.toContain("SECRET");
  });

  test("keeps concurrent requests of one trace apart, each in its namespace", async () => {
    const { db, api } = await openAt("over gRPC");
    let tenants = 0;
    const handle = async (name) => String((await User.getMany(range(Number(name)).map(String))).length);
    const origin = await listen(appOf(db, handle, { namespace: () => `tenant${++tenants}` }));
    const headers = { traceparent: traceparent(newTraceId()) };
    await Promise.all(range(8).map((n) => text(`${origin}/users/${n + 1}`, { headers })));
    const traces = await api.reported(8);
    expect(traces.map(({ operations }) => operations.classic.reads).sort()).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
    expect(new Set(traces.map(({ timeline }) => timeline[0].namespace)).size).toBe(8);
  });

  test("records a failure under its route", async () => {
    const { db, api } = await openAt("in process");
    const origin = await listen(appOf(db, (name) => User.update(name, { karma: 1 })));
    expect((await fetch(`${origin}/users/nobody`)).status).toBe(500);
    expect(await api.reported()).toMatchObject([{ path: "GET /users/:name", status: 500 }]);
  });

  test("answers a request whose namespace is refused, and goes on", async () => {
    const { db } = await openAt("in process");
    const namespaces = ["not valid!", "valid"];
    const origin = await listen(appOf(db, async () => "ok", { namespace: () => namespaces.shift() }));
    expect((await fetch(`${origin}/users/a`)).ok).toBe(false);
    expect(await text(`${origin}/users/a`)).toBe("ok");
  });

  test("serves on when Kindred is away, or a route function throws", async () => {
    const { db, api } = await openAt("over gRPC");
    await api.send("POST", "/shutdown").catch(() => {});
    const origin = await listen(appOf(db, async () => "ok", { route: () => expect.fail() }));
    for (let n = 0; n < 3; n++) expect(await text(`${origin}/users/a`)).toBe("ok");
    await db.close();
  });
});

test.each(["Express", "Hono"])("%s totals unknown paths together", async (name) => {
  const { db, api } = await openAt("in process");
  const origin = await listen(FRAMEWORKS[name](db, async () => "ok"));
  await text(`${origin}/wp-login.php`);
  expect(await api.reported()).toMatchObject([{ path: "GET (no route)", status: 404 }]);
});

test("the listeners of a request's body are inside its run", async () => {
  const { db, api } = await openAt("in process");
  const origin = await listen(
    httpMiddleware(db, (request, response) => {
      request.resume().on("end", () =>
        User.get("ann")
          .then(String, String)
          .then((answer) => response.end(answer)),
      );
    }),
  );
  expect(await text(`${origin}/upload/17`, { method: "POST", body: "x".repeat(500_000) })).toBe("null");
  expect(await api.reported()).toMatchObject([{ path: "POST /upload/:id", calls: 1 }]);
});

test("a request that its client abandons is traced, with no status", async () => {
  const { db, api } = await openAt("in process");
  const leaving = new AbortController();
  const origin = await listen(httpMiddleware(db, () => User.get("ann").then(() => leaving.abort())));
  await fetch(`${origin}/slow`, { signal: leaving.signal }).catch(() => {});
  await expect
    .poll(async () => (await api.get(`traces/${(await api.list())[0].id}`)).timeline[0].serverMs, { timeout: 20_000 })
    .toBeDefined();
  expect((await api.list())[0]).not.toHaveProperty("status");
});

test("closing the database sends the last reports", async () => {
  const { db, api } = await openAt("over gRPC");
  const handler = httpMiddleware(db, (_, response) => User.get("ann").then(() => response.end()));
  let served;
  const origin = await listen((request, response) => (served = handler(request, response).then(() => db.close())));
  await text(origin);
  await served;
  expect(await api.reported()).toMatchObject([{ path: "GET /" }]);
});

test("each attempt of a task's handler is a request", async () => {
  const { db, api } = await openAt("over gRPC");
  const greet = task("greet", {}, async (_, { attempt }) =>
    expect([await User.get("ann"), attempt]).toEqual([null, 2]),
  );
  await db.run(() => greet.enqueue({}));
  expect(await api.reported(2)).toMatchObject([
    { path: "TASK greet", status: 500, calls: 1 },
    { path: "TASK greet", status: 200, calls: 1 },
  ]);
});

describe("the advisor", () => {
  async function patternsFor(handle) {
    const { db, api } = await openAt("over gRPC");
    await db.run(() => User.putMany(range(20).map((n) => ({ id: `u${n}`, city: "Kyoto" }))));
    const other = await listen((request, response) => response.writeHead(request.url === "/down" ? 503 : 200).end());
    await text(`${await listen(FRAMEWORKS.Express(db, () => handle(other).then(() => "ok")))}/users/a`);
    return patternsOf((await api.reported())[0]);
  }
  const loop = async (origin, paths) => {
    for (const path of paths) await text(origin + path);
  };

  test.each([
    ["fetches in a loop", [7], (origin) => loop(origin, ["/a", "/b", "/c"])],
    ["parallel fetches", [], (origin) => Promise.all(range(6).map((n) => text(`${origin}/${n}`)))],
    ["the pages of a list", [], (origin) => loop(origin, ["/a", "/a?pageToken=x", "/a?pageToken=y", "/a?pageToken=z"])],
    ["retries", [], (origin) => loop(origin, ["/down", "/down", "/down", "/up"])],
    [
      "three steps",
      [],
      async (origin) => {
        await fetch(`${origin}/token`);
        await fetch(`${origin}/profile`);
        await fetch(`${origin}/orders`);
      },
    ],
    ["one field of many entities", [3], async () => (await User.query().all()).map(({ karma }) => karma)],
  ])("on %s gives %j", async (_, expected, handle) => {
    expect(await patternsFor(handle)).toEqual(expected);
  });
});

test("Express gives a mounted router's whole pattern, even if it fails at once or has the middleware itself", async () => {
  const { db, api } = await openAt("in process");
  const posts = express.Router().get("/:post", () => expect.fail());
  const app = express().set("env", "test");
  app.get("/own/:name", expressMiddleware(db), ({ params }, response) => response.send(params.name));
  const origin = await listen(app.use(expressMiddleware(db)).use("/users/:user/posts", posts));
  await text(`${origin}/users/SECRET%20name/posts/SECRET`);
  await api.reported();
  expect(await text(`${origin}/own/SECRET`)).toBe("SECRET");
  expect(await api.reported(2)).toMatchObject([
    { path: "GET /users/:user/posts/:post", status: 500 },
    { path: "GET /own/:name", status: 200 },
  ]);
});
