// Who waits and who loses in pessimistic mode.
import { describe, it, vi } from "vitest";
import { ALL_ROWS } from "../../src/engine/transactions/shared/leftovers.js";
import { TRANSACTIONS_TABLE } from "../../src/index/tables.js";
import { openStore } from "../../src/store/open-store.js";
import { withSnapshot } from "../../src/store/store.js";
import { IS_SHARED, STORES } from "../support/db.js";
import { openStage, scripts } from "./script.js";

async function untilRecorded(location, count) {
  const store = await openStore(location);
  const rows = () => withSnapshot(store, (snapshot) => snapshot.scan(TRANSACTIONS_TABLE, ALL_ROWS, 10));
  await vi.waitUntil(async () => (await rows()).length === count, { timeout: 60_000 }).finally(() => store.close());
}

describe.each(STORES)("%s", (store) => {
  const script = scripts({ store });
  const impatient = scripts({ store, lockTimeout: 0.05 });

  it.each([
    ["an entity", "get Jar:a", "put Jar:a size=2"],
    ["an entity, against its deletion", "get Jar:a", "delete Jar:a"],
    ["a missing key", "get Jar:b", "insert Jar:b size=2"],
    ["a range", "select * from Jar where size > 0", "put Jar:b size=2"],
    ["a range, against an entity that leaves it", "select * from Jar where size > 0", "put Jar:a size=0"],
    ["an equality", "select * from Jar where size = 2", "put Jar:b size=2,3"],
    ["an equality, against an entity that leaves it", "select * from Jar where size = 1", "delete Jar:a"],
    ["each branch of a query", "select * from Jar where size = 2 or lids = 3", "put Jar:b lids=3"],
    ["a range of keys", "select * from Jar where __key__ > Jar:a and __key__ < Jar:c", "put Jar:b"],
    ["a kindless range", "select * where __key__ has ancestor Jar:a", "put Jar:a/Lid:l"],
    ["what it counted", "select count(*) from Jar", "put Jar:b"],
  ])(
    "a reader locks %s",
    (_, read, write) => script`
      put Jar:a size=1
      t1: begin
      t1: ${read}
      w: ${write} -> waits
      select * from Jar -> a(size=1)
      t1: put Report:r n=1
      t1: commit -> ok
      w: await -> ok
    `,
  );

  it.each(["commit", "rollback"])(
    "a writer goes ahead when the last reader ends with a %s",
    (end) => script`
      t1: begin
      t2: begin
      t1: get Jar:a
      t2: get Jar:a
      w: put Jar:a size=2 -> waits
      t1: ${end}
      w: await -> waits
      t2: ${end}
      w: await -> ok
      get Jar:a -> size=2
    `,
  );

  it("a writer that waited works on what the holder wrote", () => script`
    t1: begin
    t1: get Jar:a -> missing
    w: insert Jar:a by=w -> waits
    t1: insert Jar:a by=t1
    t1: commit -> ok
    w: await -> ALREADY_EXISTS
    get Jar:a -> by=t1
  `);

  it("waiting writers go in the order in which they came", async () => {
    const run = await openStage({ store });
    await run(`
      t1: begin
      t1: get Jar:a
    `);
    for (const n of [1, 2, 3]) {
      await run(`w${n}: put Jar:a by=w${n} -> waits`);
      // On a shared store a writer has come once its place is recorded, beside the open transaction.
      if (IS_SHARED) await untilRecorded(run.db.store, 1 + n);
    }
    await run(`
      t1: rollback
      w1: await -> ok
      w2: await -> ok
      w3: await -> ok
      get Jar:a -> by=w3
    `);
  });

  it("a waiting writer holds up nobody else", () => script`
    t1: begin
    t1: get Jar:a
    w: put Jar:a size=2 -> waits
    put Jar:b size=3
    get Jar:a -> missing
    r: begin read-only
    r: get Jar:a -> missing
    t1: rollback
    w: await -> ok
  `);

  it("later readers cannot starve a waiting writer", () => script`
    t1: begin
    t1: get Jar:a
    w: put Jar:a size=2 -> waits
    t2: begin
    t2: get Jar:a
    t1: commit
    w: await -> ok
    t2: get Jar:b -> ABORTED
  `);

  it("a wait ends in ABORTED at the timeout, and the holder is unharmed", () => impatient`
    t1: begin
    t1: get Jar:a -> missing
    put Jar:a by=w -> ABORTED Transaction lock timeout.
    t2: begin single-use
    t2: put Jar:a by=t2
    t2: commit -> ABORTED
    t3: begin
    t3: get Jar:b
    t3: put Jar:a by=t3
    t3: commit -> ABORTED contention
    put Jar:b by=w -> ok
    t1: put Jar:a by=t1
    t1: commit -> ok
    get Jar:a -> by=t1
  `);

  it("a read that is already out of date locks nothing, or both sides would lose", () => impatient`
    t1: begin
    put Jar:a size=1
    t1: get Jar:a -> missing
    t2: begin
    t2: get Jar:a -> size=1
    t2: put Jar:a size=2
    t2: commit -> ok
  `);

  it("a deadlock over one key is broken at once", () => script`
    t1: begin
    t2: begin
    t1: get Jar:a
    t2: get Jar:a
    t2: put Jar:a by=t2
    t2: commit -> waits
    t1: put Jar:a by=t1
    t1: commit -> ok
    t2: await -> ABORTED
    get Jar:a -> by=t1
  `);

  it("a deadlock over a range is broken at once", () => script`
    t1: begin
    t2: begin
    t1: select count(*) from Seat -> 0
    t2: select count(*) from Seat -> 0
    t2: put Seat:b
    t2: commit -> waits
    t1: put Seat:a
    t1: commit -> ok
    t2: await -> ABORTED
    select __key__ from Seat -> a
  `);

  it("a ring of three has one loser", () => script`
    t1: begin
    t2: begin
    t3: begin
    t1: get Jar:a
    t2: get Jar:b
    t3: get Jar:c
    t3: put Jar:b by=t3
    t3: commit -> waits
    t2: put Jar:a by=t2
    t2: commit -> waits
    t1: put Jar:c by=t1
    t1: commit -> ok
    t2: await -> ok
    t3: await -> ABORTED
    select * from Jar -> a(by=t2) c(by=t1)
  `);

  it("a commit that fails aborts nobody", () => script`
    t1: begin
    t2: begin
    t2: get Jar:a
    t1: put Jar:a by=t1
    t1: update Jar:none by=t1
    t1: commit -> NOT_FOUND
    t2: put Jar:a by=t2
    t2: commit -> ok
  `);

  it.each(["", "lazily"])(
    "a retry keeps its place, begun %s",
    (how) => script`
      t1: begin
      t1: rollback
      t2: begin
      t2: get Jar:a
      t1: begin retrying t1
      t1: rollback
      t1: begin retrying t1 ${how}
      t1: get Jar:b
      t1: put Jar:a by=t1
      t1: commit -> ok
      t2: put Jar:b by=t2
      t2: commit -> ABORTED
    `,
  );

  it("a retry does not wait for the attempt that it replaces", () => script`
    t1: begin
    t1: get Jar:a
    t2: begin retrying t1
    t2: put Jar:a by=t2
    t2: commit -> ok
  `);

  it("a retry is not beaten to a key again by a younger writer", () => script`
    t1: begin
    put Jar:a size=1
    t1: get Jar:a -> missing
    t1: put Jar:a size=0
    t1: commit -> ABORTED
    t1: begin retrying t1
    put Jar:a size=2
    t1: get Jar:a -> size=2
    t1: put Jar:a size=3
    t1: commit -> ok
  `);

  it("a retry is not beaten to a range again by a younger writer", () => script`
    t1: begin
    put Jar:a
    t1: select count(*) from Jar -> 0
    t1: put Report:r jars=0
    t1: commit -> ABORTED
    t1: begin retrying t1
    put Jar:b
    t1: select count(*) from Jar -> 2
    t1: put Report:r jars=2
    t1: commit -> ok
  `);

  describe("a key that has been fought over", () => {
    const FIGHT = `
      a: begin
      b: begin
      a: get Jar:hot
      b: get Jar:hot
      a: put Jar:hot n=1
      a: commit -> ok
      b: rollback
    `;

    it("is read in turn, so that each reader can write it", () => script`
      ${FIGHT}
      t1: begin
      t2: begin
      t1: get Jar:hot -> n=1
      t2: get Jar:hot -> waits
      t1: put Jar:hot n=2
      t1: commit -> ok
      t2: await -> n=2
      t2: put Jar:hot n=3
      t2: commit -> ok
    `);

    it("is never shown together with an earlier read that it contradicts", () => script`
      ${FIGHT}
      t1: begin
      t2: begin
      put Jar:cold n=1
      t2: get Jar:cold -> missing
      t1: get Jar:hot -> n=1
      t2: get Jar:hot -> waits
      t1: put Jar:hot n=2
      t1: commit -> ok
      t2: await -> ABORTED
    `);

    it("is shared with a holder that does nothing", () => script`
      ${FIGHT}
      t1: begin
      t1: get Jar:hot -> n=1
      t2: begin
      t2: get Jar:hot -> n=1
      t2: commit -> ok
    `);

    it("is not held by a lazily begun read that was cancelled", () => script`
      ${FIGHT}
      t1: begin
      t1: get Jar:hot
      t2: begin lazily
      t2: get Jar:hot -> waits
      t2: cancel -> CANCELLED
      t1: rollback
      put Jar:hot n=2 -> ok
    `);
  });

  it.each([
    ["is cancelled", "w: put Jar:a by=w -> waits \n w: cancel -> CANCELLED"],
    ["passes its deadline", "w: within 50 put Jar:a by=w -> DEADLINE_EXCEEDED"],
  ])(
    "a waiting write that %s writes nothing",
    (_, write) => script`
      t1: begin
      t1: get Jar:a
      ${write}
      next: insert Jar:a by=next -> waits
      t1: rollback
      next: await -> ok
      get Jar:a -> by=next
    `,
  );

  it.each([
    ["cancelled", "t2: cancel -> CANCELLED"],
    ["rolled back", "t2: rollback \n t2: await -> INVALID_ARGUMENT"],
  ])(
    "a waiting commit that is %s writes nothing and frees its locks",
    (_, end) => script`
      t1: begin
      t1: get Jar:a
      t2: begin
      t2: get Jar:b
      t2: put Jar:a by=t2
      t2: commit -> waits
      ${end}
      put Jar:b by=w -> ok
      t1: rollback
      insert Jar:a by=w -> ok
    `,
  );

  it("an abandoned transaction expires and frees its locks", () => scripts({ store, transactionIdleTimeout: 0.5 })`
    t1: begin lazily
    t1: get Jar:a
    put Jar:a by=w -> ok
    t1: put Jar:a by=t1
    t1: commit -> INVALID_ARGUMENT expired
    get Jar:a -> by=w
  `);

  it("a reset ends transactions and frees their locks", () => scripts({ store, allowReset: true })`
    t1: begin
    t1: get Jar:a
    reset
    put Jar:a by=w -> ok
    t1: get Jar:a -> INVALID_ARGUMENT expired
  `);
});
