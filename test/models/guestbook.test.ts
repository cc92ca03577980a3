import { testDatabase } from "kindred-datastore/testing";
import { expect, onTestFinished, test } from "vitest";
import { createApp } from "../../examples/guestbook/app.js";
import { launch, startKindred } from "../support/process.js";

/** Uses the app as a browser does. */
function browse(origin, send) {
  const post = (path, fields) =>
    send(origin + path, { method: "POST", body: new URLSearchParams(fields), headers: { origin }, redirect: "manual" });
  async function read(path = "/") {
    const html = await (await send(origin + path)).text();
    const all = (pattern) => [...html.matchAll(pattern)].map(([, found]) => found);
    return {
      total: Number(all(/so far: (-?\d+)/g)[0]),
      texts: all(/<article>\s*<p>(.*)<\/p>/g),
      keys: all(/name="key" value="(.*?)"/g),
      older: all(/rel="next" href="(.*?)"/g)[0]?.replaceAll("&amp;", "&"),
    };
  }
  return { post, read, sign: (handle, text) => post("/sign", { handle, text }) };
}

async function openApp(options) {
  const db = await testDatabase({ now: "2030-01-01", ...options });
  onTestFinished(() => db.close());
  return { db, ...browse("http://localhost", createApp(db).request) };
}

test.each(["current", "classic"])("greetings are paged, counted, found and erased in %s mode", async (mode) => {
  const { db, post, read, sign } = await openApp({ mode });
  for (let i = 1; i <= 12; i++) {
    db.clock.advance(1000);
    expect((await sign(i % 2 ? "Odd" : "even", i === 5 ? "京都は<b>晴れ</b>です" : `Hello ${i}`)).status).toBe(303);
  }
  const first = await read();
  expect(first).toMatchObject({ total: 0, texts: { 0: "Hello 12", length: 10 } });
  expect(await read(first.older)).toMatchObject({ texts: ["Hello 2", "Hello 1"], older: undefined });
  expect((await read("/?by=odd")).texts).toHaveLength(6);

  expect(await db.tasks.runDue()).toHaveLength(12);
  const found = await read(`/?q=${encodeURIComponent("京都")}`);
  expect(found).toMatchObject({ total: 12, texts: ["京都は&lt;b&gt;晴れ&lt;/b&gt;です"] });
  expect((await read((await read("/?q=hello")).older)).texts).toEqual(["Hello 1"]);

  await post("/erase", { key: found.keys[0] });
  await post("/erase", { key: found.keys[0] });
  await db.tasks.runDue();
  expect(await read(`/?q=${encodeURIComponent("京都")}`)).toMatchObject({ total: 11, texts: [] });
});

test("those who take a new handle at once become one user", async () => {
  const { read, sign } = await openApp();
  await Promise.all([1, 2, 3, 4, 5].map((i) => sign("twin", `Hello ${i}`)));
  expect((await read("/?by=twin")).texts).toHaveLength(5);
});

test("a task whose commit seems to fail runs again, and counts its greeting once", async () => {
  const { db, read, sign } = await openApp();
  await sign("ann", "Hello");
  db.injectFault({ effect: "errorAfterCommit", kind: "Listing" });
  expect(await db.tasks.runDue({ allowFailures: true })).toMatchObject([{ error: expect.any(String) }]);
  db.clock.advance(60_000);
  expect(await db.tasks.runDue()).toHaveLength(1);
  expect((await read()).total).toBe(1);
});

test("bad input is refused with its cause, and leaves no task", async () => {
  const { db, post, sign } = await openApp();
  const answers = await Promise.all([sign("a b", "Hello"), sign("ann", " "), post("/erase", { key: "x" })]);
  expect(await Promise.all(answers.map(async (answer) => [answer.status, await answer.text()]))).toEqual([
    [400, expect.stringContaining("handle: use up to 30")],
    [400, expect.stringContaining("text: write from 1")],
    [400, expect.stringContaining("not a URL-safe key")],
  ]);
  expect(await db.tasks.list()).toEqual([]);
});

test("the program runs against a server, and does its tasks by itself", async () => {
  const server = await startKindred(["--store", "memory"]);
  onTestFinished(() => server.stop());
  const env = { DATASTORE_EMULATOR_HOST: server.hostPort, PORT: "0" };
  const app = launch(process.execPath, ["--import", "tsx", "examples/guestbook/main.ts"], { env });
  onTestFinished(() => app.stop());
  const [, origin] = await app.waitFor(/Guestbook: (\S+)\//);
  const { read, sign } = browse(origin, fetch);
  await sign("ann", "Hello there");
  await expect.poll(() => read("/?q=there"), { timeout: 30_000 }).toMatchObject({ total: 1, texts: ["Hello there"] });
});
