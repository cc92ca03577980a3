// How transactions begin and end, and the errors that clients act on.
import { describe, expect, it } from "vitest";
import { from, key, openDb, range, refused, STORES, upsert } from "../support/db.js";
import { skipTime } from "./clock.js";
import { MODES, openStage, scripts } from "./script.js";

const GONE = "The referenced transaction has expired or is no longer valid.";
const JAR = key("Jar", "a");

describe.each(Object.keys(MODES))("%s", (mode) => {
  const script = scripts(MODES[mode]);
  const open = () => openDb(MODES[mode]);

  it.each(["commit", "rollback"])(
    "a transaction is gone after its %s, but can be rolled back",
    (end) => script`
      t1: begin
      t1: put Jar:a size=1
      t1: ${end} -> ok
      t1: get Jar:a -> INVALID_ARGUMENT ${GONE}
      t1: select * where __key__ has ancestor Jar:a -> INVALID_ARGUMENT ${GONE}
      t1: commit -> INVALID_ARGUMENT ${GONE}
      t1: rollback -> ok
    `,
  );

  it("an aborted transaction is dead, but can be rolled back and retried", () => script`
    t1: begin
    t2: begin
    t2: get Jar:a
    t1: put Jar:a by=t1
    t1: commit
    t2: put Jar:a by=t2
    t2: commit -> ABORTED too much contention on these datastore entities. please try again.
    t2: commit -> INVALID_ARGUMENT ${GONE}
    t2: rollback -> ok
    t2: begin retrying t2
    t2: get Jar:a -> by=t1
    t2: put Jar:a by=t2
    t2: commit -> ok
  `);

  it.each([
    ["insert Jar:a", "ALREADY_EXISTS entity already exists"],
    ["update Jar:b", "NOT_FOUND no entity to update"],
    ["put __Jar__:b", "INVALID_ARGUMENT reserved"],
  ])(
    "a commit that fails on %s ends the transaction",
    (write, error) => script`
      put Jar:a size=1
      t1: begin
      t1: get Jar:a
      t1: ${write}
      t1: commit -> ${error}
      put Jar:a size=2 -> ok
      t1: commit -> INVALID_ARGUMENT ${GONE}
      t1: rollback -> ok
    `,
  );

  it("a read-only transaction cannot write", () => script`
    r: begin read-only
    r: put Jar:a size=1
    r: commit -> INVALID_ARGUMENT Cannot modify entities in a read-only transaction.
    r: rollback -> ok
    r: begin read-only single-use
    r: put Jar:a size=1
    r: commit -> INVALID_ARGUMENT read-write
    get Jar:a -> missing
  `);

  it("a single-use transaction applies its mutations in order, or none", () => script`
    t1: begin single-use
    t1: insert Jar:a size=1
    t1: update Jar:a size=2
    t1: commit -> ok
    t2: begin single-use
    t2: put Jar:b size=1
    t2: insert Jar:a size=3
    t2: commit -> ALREADY_EXISTS
    select * from Jar -> a(size=2)
  `);

  it("a read that is refused leaves its transaction open", () => script`
    t1: begin
    t1: select * from Jar where -> INVALID_ARGUMENT
    t1: put Jar:a size=1
    t1: commit -> ok
  `);

  it("a commit's mode and selector must agree", async () => {
    const db = await open();
    const mutations = [upsert(JAR)];
    for (const mode of ["TRANSACTIONAL", undefined]) {
      await refused(db.call("commit", { mode, mutations }), "transactional commit requires a transaction");
    }
    for (const selector of [{ transaction: await db.begin() }, { singleUseTransaction: {} }]) {
      const request = { mode: "NON_TRANSACTIONAL", ...selector, mutations };
      await refused(db.call("commit", request), "non-transaction commit cannot specify a transaction");
    }
    await refused(db.commit([upsert(JAR), {}], await db.begin()), "Mutation is missing operation.");
    await refused(
      db.commit([upsert(JAR), { delete: JAR }]),
      "A non-transactional commit may not contain multiple mutations affecting the same entity.",
    );
    expect(await db.get(JAR)).toBeUndefined();
  });

  it("bytes that are no id are refused, except as a hint", async () => {
    const db = await open();
    const transaction = btoa("not an id");
    await refused(db.get(JAR, { transaction }), "Invalid transaction.");
    await refused(db.commit([], transaction), "Invalid transaction.");
    await refused(db.call("rollback", { transaction }), "Invalid transaction.");
    await db.commit([upsert(JAR)], await db.begin({ readWrite: { previousTransaction: transaction } }));
  });

  it("a transaction belongs to its project and database", async () => {
    const db = await open();
    const transaction = await db.begin();
    for (const elsewhere of [{ projectId: "other" }, { databaseId: "other" }]) {
      await refused(db.call("commit", { ...elsewhere, transaction, mutations: [] }), GONE);
      await db.call("rollback", { ...elsewhere, transaction });
    }
    await db.commit([upsert(JAR)], transaction);
  });
});

it("classic mode takes only ancestor queries in a transaction, and as strong", () => scripts(MODES.classic)`
  t1: begin
  t1: select * from Jar -> INVALID_ARGUMENT Only ancestor queries are allowed inside transactions.
  select * from Jar strong -> INVALID_ARGUMENT Global queries do not support strong consistency.
  select * from Jar where __key__ has ancestor Jar:a strong -> nothing
`);

describe.each(STORES)("calls at once, %s", (store) => {
  it("a commit that is sent several times is applied once", async () => {
    const db = await openDb({ store });
    const transaction = await db.begin();
    const outcomes = await Promise.allSettled(range(4).map(() => db.commit([upsert(key("Jar"))], transaction)));
    expect(outcomes.map(({ reason }) => reason?.message).sort()).toEqual([GONE, GONE, GONE, undefined]);
    expect(await db.ids(from("Jar"))).toHaveLength(1);
  });

  it("a commit that races with its rollback is applied exactly if it says so", async () => {
    const db = await openDb({ store });
    for (const id of range(20)) {
      const transaction = await db.begin();
      const calls = [
        () => db.commit([upsert(key("Jar", id + 1))], transaction),
        () => db.call("rollback", { transaction }),
      ];
      const sent =
        id % 2
          ? calls.map((send) => send())
          : calls
              .toReversed()
              .map((send) => send())
              .toReversed();
      const [commit, rollback] = await Promise.allSettled(sent);
      expect(rollback.status).toBe("fulfilled");
      expect(await db.get(key("Jar", id + 1))).toEqual(commit.status === "fulfilled" ? {} : undefined);
    }
  });

  it("one of many inserts of a key succeeds", async () => {
    const db = await openDb({ store });
    const outcomes = await Promise.allSettled(range(16).map((n) => db.commit([{ insert: upsert(JAR, { n }).upsert }])));
    expect(outcomes.filter(({ reason }) => reason?.status === "ALREADY_EXISTS")).toHaveLength(15);
    expect(await db.get(JAR)).toEqual({ n: outcomes.findIndex(({ reason }) => !reason) });
  });
});

it("a transaction does not outlive its server", async () => {
  const first = await openDb({ store: "disk" });
  const transaction = await first.begin();
  await first.server.close();
  const db = await openDb({ store: first.store });
  await db.begin();
  await refused(db.commit([upsert(JAR)], transaction), GONE);
  await db.call("rollback", { transaction });
  await db.commit([upsert(JAR)], await db.begin({ readWrite: { previousTransaction: transaction } }));
});

it.each([
  ["pessimistic", "60 s idle", [55, 55], 61],
  ["pessimistic", "270 s in all", [50, 50, 50, 50, 50], 21],
  ["classic", "30 s without a call", [], 31],
  ["classic", "10 s idle, once 30 s old", [25, 7, 7], 11],
  ["classic", "270 s in all", Array(44).fill(6), 7],
])("a %s transaction expires after %s", async (mode, _, pauses, lastPause) => {
  const run = await openStage(MODES[mode]);
  await run("t1: begin");
  for (const seconds of pauses) {
    skipTime(seconds);
    await run("t1: get Jar:a -> missing");
  }
  skipTime(lastPause);
  await run(`
    put Jar:a size=1 -> ok
    t1: get Jar:a -> INVALID_ARGUMENT ${GONE}
    t1: rollback -> ok
  `);
});
