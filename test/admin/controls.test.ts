import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { from, key, openDb, refused } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { restClient } from "./support.js";

const TASK = key("Task", "a");

const WAYS = {
  "startServer()": ({ server }) => server,
  HTTP({ hostPort }) {
    const { send } = restClient(hostPort);
    return {
      injectFault: (fault) => send("POST", "/kindred/faults", fault),
      clearFaults: () => send("DELETE", "/kindred/faults"),
      holdWrites: () => send("POST", "/kindred/writes:hold"),
      releaseWrites: () => send("POST", "/kindred/writes:release"),
    };
  },
};

describe.each(Object.entries(WAYS))("through %s", (_, controlsOf) => {
  async function open(options = {}) {
    const db = await openDb(options);
    return { db, controls: controlsOf(db) };
  }

  test("a fault hits as many matching calls as it says", async () => {
    const { db, controls } = await open();
    await controls.injectFault({ effect: "abort", kind: "Task", count: 2 });
    await db.put(key("Note", "a"));
    await refused(db.put(TASK), "Injected fault", "ABORTED");
    await refused(db.put(TASK), "Injected fault", "ABORTED");
    expect(await db.get(TASK)).toBeUndefined();
    await db.put(TASK, { n: 1 });
    expect(await db.get(TASK)).toEqual({ n: 1 });
  });

  test("faults can be cleared", async () => {
    const { db, controls } = await open();
    await controls.injectFault({ effect: "timeout", method: "lookup", count: 100 });
    await refused(db.get(TASK), "Injected fault", "DEADLINE_EXCEEDED");
    await controls.clearFaults();
    expect(await db.get(TASK)).toBeUndefined();
  });

  test("held writes stay out of global queries until they are released", async () => {
    const { db, controls } = await open({ mode: "classic" });
    await controls.holdWrites();
    await db.put(TASK);
    expect(await db.ids(from("Task"))).toEqual([]);
    await controls.releaseWrites();
    expect(await db.ids(from("Task"))).toEqual(["a"]);
  });

  test("what the server cannot do is refused", async () => {
    const { controls } = await open({ store: "disk", allowReset: true });
    const attempt = async (action) => action();
    await refused(
      attempt(() => controls.injectFault({ effect: "abort" })),
      "--store memory",
      "FAILED_PRECONDITION",
    );
    await refused(
      attempt(() => controls.holdWrites()),
      "--mode classic",
      "FAILED_PRECONDITION",
    );
  });
});

test.each([
  ["faults", "{", "Invalid JSON"],
  ["faults", "[]", "not an object"],
  ["faults", "null", "not an object"],
  ["faults", "", "effect must be one of"],
  ["faults", '{"effect": "abort", "times": 2}', 'no field "times"'],
  ["check", '{"repair": "yes"}', "true or false"],
  ["check", '{"fix": true}', 'one field, "repair"'],
])("POST /kindred/%s refuses %j", async (path, body, fragment) => {
  const { hostPort } = await openDb();
  await refused(restClient(hostPort).send("POST", `/kindred/${path}`, body), fragment);
});

test("on disk, holding writes over HTTP needs --allow-reset", async () => {
  const hold = async (options) =>
    restClient((await openDb({ store: "disk", mode: "classic", ...options })).hostPort).send(
      "POST",
      "/kindred/writes:hold",
    );
  await refused(hold({}), "--allow-reset", "FAILED_PRECONDITION");
  expect(await hold({ allowReset: true })).toEqual({});
});

test.each([
  ["POST", "/kindred/faults"],
  ["DELETE", "/kindred/faults"],
  ["POST", "/kindred/writes:hold"],
  ["POST", "/kindred/writes:release"],
  ["POST", "/kindred/check"],
  ["GET", "/kindred/projects/demo/indexes"],
  ["DELETE", "/kindred/projects/demo/indexes/x"],
  ["GET", "/v1/projects/demo/indexes"],
  ["GET", "/v1/projects/demo/operations"],
])("%s %s needs the token, and is closed to other origins", async (verb, path) => {
  const tokenFile = join(tempDir(), "tokens");
  writeFileSync(tokenFile, "secret\n");
  await refused(restClient((await openDb({ tokenFile })).hostPort).send(verb, path), "token", "UNAUTHENTICATED");
  const page = restClient((await openDb()).hostPort, { origin: "http://localhost:3000" });
  await refused(page.send(verb, path), "another origin", "PERMISSION_DENIED");
});
