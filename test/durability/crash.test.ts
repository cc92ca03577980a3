// SIGKILL at work. KINDRED_KILLS raises the number of kills.
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { from, key, range, upsert, where } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { Bank, expectCleanCheck, serve } from "./bank.js";

const KILLS = Number(process.env.KINDRED_KILLS ?? 20);
const JARS = 5000;

async function fillWithJars(db) {
  for (const batch of range(JARS / 500)) {
    await db.commit(range(500).map((i) => upsert(key("Jar", 500 * batch + i + 1), { size: i, lid: i % 2 })));
  }
}

const count = async (db, query) => Number((await db.aggregate(query, [{ alias: "n", count: {} }])).n.integerValue);

/** Gives the status, if there is a reply. Node 20's `fetch` can hang when its first connection is cut. */
const postReset = ({ hostPort }) =>
  new Promise((resolve) => {
    request(`http://${hostPort}/reset`, { method: "POST", agent: false }, (reply) => resolve(reply.resume().statusCode))
      .on("error", () => resolve(undefined))
      .end();
  });

it(`${KILLS} kills during transfers lose nothing and split nothing`, { timeout: KILLS * 15_000 }, async () => {
  const folder = tempDir();
  const bank = new Bank();
  let server = await serve(folder);
  await bank.open(server.db);
  for (const round of range(KILLS)) {
    const { db, stop } = server;
    await bank.transferUntilFailure(db, 1 + ((round * 13) % 40), () => sleep(round % 7).then(() => stop("SIGKILL")));
    expect(await server.exited).toMatchObject({ signal: "SIGKILL" });
    server = await serve(folder);
    await bank.audit(server.db);
  }
  await expectCleanCheck(server);
  expect(bank.receipts.size).toBeGreaterThanOrEqual(KILLS);
});

it("a kill during a reset leaves all or nothing", async () => {
  const folder = tempDir();
  let server = await serve(folder, "--allow-reset");
  let jars = 0;
  for (const delay of [0, 10, 20, 40]) {
    if (jars === 0) await fillWithJars(server.db);
    const reset = postReset(server);
    await sleep(delay);
    await server.stop("SIGKILL");
    server = await serve(folder, "--allow-reset");
    jars = await count(server.db, from("Jar"));
    expect(jars).toBeOneOf((await reset) === 200 ? [0] : [0, JARS]);
    expect(await count(server.db, from("Jar", { order: ["size"] }))).toBe(jars);
    expect(await count(server.db, from(undefined))).toBe(jars);
  }
  await expectCleanCheck(server);
});

it("an index whose build was killed comes out whole", async () => {
  const folder = tempDir();
  const query = from("Jar", { filter: where("lid", "=", 1), order: ["-size"] });
  let server = await serve(folder);
  await fillWithJars(server.db);
  const building = count(server.db, query).catch(() => {});
  // Each of these commits waits for a step of the build.
  for (const id of range(6)) await server.db.commit([{ delete: key("Jar", 2 * id + 2) }]);
  await server.stop("SIGKILL");
  await building;
  server = await serve(folder);
  expect(await count(server.db, query)).toBe(JARS / 2 - 6);
  await expectCleanCheck(server);
});
