// Concurrent transactions over the wire. KINDRED_HISTORY_SEEDS raises the number of histories for each setting.
import { describe, expect, it } from "vitest";
import { connect, key, openDb, range, STORES, upsert } from "../support/db.js";
import { findViolations, recordHistory } from "./history-checker.js";
import { MODES, NO_TIMEOUT } from "./script.js";

const SEEDS = range(Number(process.env.KINDRED_HISTORY_SEEDS ?? 1));

const JOBS = Number(process.env.KINDRED_HISTORY_JOBS ?? 250);

describe.each(Object.keys(MODES).flatMap((mode) => STORES.map((store) => [mode, store])))("%s, %s", (mode, store) => {
  async function openClients(count) {
    const db = await openDb({ ...MODES[mode], ...NO_TIMEOUT, store });
    return range(count).map(() => connect(db.hostPorts));
  }

  it.each(SEEDS)("random history %i is serializable, and every loser has a winner", async (seed) => {
    const classic = mode === "classic";
    const history = await recordHistory(await openClients(6), { seed, jobs: JOBS, classic });
    expect(findViolations(history, { classic }).slice(0, 3)).toEqual([]);
    expect(history.filter(({ committed }) => !committed).length).toBeGreaterThan(0);
  });

  it("16 clients that increment one entity reach the exact total", async () => {
    const counter = key("Counter", "hits");
    const clients = await openClients(16);
    async function increment(db, previousTransaction = undefined) {
      const transaction = await db.begin({ readWrite: { previousTransaction } });
      try {
        const { n } = (await db.get(counter, { transaction })) ?? { n: 0 };
        await db.commit([upsert(counter, { n: n + 1 })], transaction);
      } catch (error) {
        if (error.status !== "ABORTED") throw error;
        await increment(db, transaction);
      }
    }
    await Promise.all(
      clients.map(async (db) => {
        for (let i = 0; i < 5; i++) await increment(db);
      }),
    );
    expect(await clients[0].get(counter)).toEqual({ n: 80 });
  });
});

describe("the checker", () => {
  const ROW = ["1/1", { size: 1, tags: [1], stamp: 1 }];
  const writes = [{ path: ROW[0], properties: ROW[1] }];
  const winner = { type: "outside", start: 1, end: 3, time: 10, committed: true, reads: [], writes };
  const missing = (read) => [{ read, result: [] }];

  it.each([
    ["reads are serializable", { time: 20, reads: missing({ paths: ["1/1"] }) }],
    ["reads are serializable", { time: 20, reads: missing({ min: 0 }) }],
    ["commits have times of their own", { time: 10 }],
    ["acknowledged commits come first", { start: 4, time: 5, reads: missing({ min: 0 }), writes: [] }],
    ["whoever aborts has lost to a winner", { time: 5, committed: false, asked: [{ min: 2 }], writes: [] }],
  ])("notices a breach of: %s", (rule, fields) => {
    const history = [winner, { ...winner, type: "readWrite", start: 2, end: 5, ...fields }];
    expect(findViolations(history).at(-1)).toMatchObject({ rule });
  });
});
