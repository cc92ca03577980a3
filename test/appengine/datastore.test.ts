import { describe, expect, test } from "vitest";
import {
  BeginTransactionRequest_Mode as Mode,
  ErrorCode,
  Query_Operator as Op,
} from "../../src/protocol/generated/own/appengine/datastore_pb.js";
import { APP, entityOf, keyOf, property, proto, reference, startApi } from "./support.js";

const n = (value) => ({ n: { integerValue: String(value) } });
const numberIn = (entity) => Number(entityOf(entity).properties.n.integerValue);
const rows = (count) => Array.from({ length: count }, (_, i) => proto(["Row", `r${i}`], n(i)));
const BY_N = { app: APP, kind: "Row", order: [{ property: "n" }] };

async function read(db, path, transaction = undefined) {
  const [{ entity }] = (await db("Get", { key: [reference(...path)], transaction })).result;
  return entity.length > 0 ? numberIn(entity) : undefined;
}

test("keys keep the app's prefix, and the v1 API sees the project", async () => {
  const { db, json } = await startApi();
  const entity = proto(["Task", "a"], { owner: { keyValue: keyOf("User", "ann") } });
  const { key, cost } = await db("Put", { entity: [entity] });
  expect(key).toEqual([reference("Task", "a")]);
  expect(cost).toMatchObject({ entityWrites: 1, indexWrites: 3 });
  expect((await db("Get", { key })).result[0].entity).toEqual(entity);
  const { found } = await json("lookup", { keys: [keyOf("Task", "a")] });
  expect(found[0].entity.properties.owner.keyValue).toEqual(keyOf("User", "ann"));
});

test("a batch may repeat a key, and is answered in order", async () => {
  const { db } = await startApi();
  const entity = [proto(["A", "x"], n(1)), proto(["A"], n(2)), proto(["A", "x"], n(3)), proto(["A"], n(4))];
  const { key } = await db("Put", { entity });
  const { result, inOrder } = await db("Get", { key: [...key, reference("A", "absent")] });
  expect(result.slice(0, 4).map(({ entity }) => numberIn(entity))).toEqual([3, 2, 3, 4]);
  expect([result[4].key, inOrder]).toEqual([reference("A", "absent"), true]);
  expect((await db("Delete", { key })).cost.entityWrites).toBe(3);
});

test("what does not fit in a reply is deferred only if the library allows it", async () => {
  const { db } = await startApi();
  const big = { text: { stringValue: "x".repeat(1e6), excludeFromIndexes: true } };
  const { key } = await db("Put", { entity: [..."abcdef"].map((name) => proto(["Big", name], big)) });
  expect((await db("Get", { key })).result).toHaveLength(6);
  const { result, deferred, inOrder } = await db("Get", { key, allowDeferred: true });
  expect([result.length, deferred, inOrder]).toEqual([4, key.slice(4), false]);
  await expect(db("Get", { key: Array(40).fill(key[0]) })).rejects.toThrow("Get fewer at a time");
});

describe("queries", () => {
  test("any server can give the next batch", async () => {
    const servers = [await startApi(), await startApi()];
    for (const { db } of servers) await db("Put", { entity: rows(12) });
    const batches = [await servers[0].db("RunQuery", { ...BY_N, offset: 2, limit: 7, count: 3 })];
    while (batches.at(-1).moreResults) {
      batches.push(await servers[batches.length % 2].db("Next", { cursor: batches.at(-1).cursor }));
    }
    expect(batches.map(({ result }) => result.map(numberIn))).toEqual([[2, 3, 4], [5, 6, 7], [8]]);
    expect(batches.map(({ skippedResults }) => skippedResults)).toEqual([2, 0, 0]);
  });

  test("cursors mark the gaps after skipped and given results", async () => {
    const { db } = await startApi();
    await db("Put", { entity: rows(6) });
    const numbers = async (window) => (await db("RunQuery", { ...BY_N, ...window })).result.map(numberIn);
    const { skippedCursor, resultCursor, end } = await db("RunQuery", { ...BY_N, offset: 1, limit: 3, compile: true });
    expect(await numbers({ start: skippedCursor, end: resultCursor[1] })).toEqual([1, 2]);
    expect(await numbers({ start: end })).toEqual([4, 5]);
    expect(await numbers({ start: {} })).toHaveLength(6);
    expect(await numbers({ end: {} })).toEqual([]);
    await expect(numbers({ start: { postfix: Buffer.alloc(0) } })).rejects.toThrow("not made by this server");
  });

  test("current mode takes the operators that classic mode lacks", async () => {
    const filter = [{ op: Op.IN, property: [1, 3].map((value) => property("n", n(value).n)) }];
    const [current, classic] = [await startApi(), await startApi({ mode: "classic" })];
    await current.db("Put", { entity: rows(5) });
    expect((await current.db("RunQuery", { ...BY_N, filter })).result.map(numberIn)).toEqual([1, 3]);
    await expect(classic.db("RunQuery", { ...BY_N, filter })).rejects.toMatchObject({ code: ErrorCode.BAD_REQUEST });
  });

  test("a missing index has its own code", async () => {
    const { db } = await startApi({ requireIndexes: true });
    await expect(db("RunQuery", { ...BY_N, order: [{ property: "a" }, { property: "b" }] })).rejects.toMatchObject({
      code: ErrorCode.NEED_INDEX,
      message: expect.stringContaining("- kind: Row"),
    });
  });
});

describe.for(["current", "classic"])("transactions in %s mode", (mode) => {
  test("a put gives its id at once, and counts only on commit", async () => {
    const { db } = await startApi({ mode });
    const transaction = await db("BeginTransaction", { app: APP });
    const { key } = await db("Put", { entity: [proto(["G", "g", "A"], n(1)), proto(["G", "g"], n(2))], transaction });
    await db("Delete", { key: [key[1]], transaction });
    const found = async () => (await db("Get", { key })).result.map(({ entity }) => entity.length > 0);
    expect(await found()).toEqual([false, false]);
    expect((await db("Commit", transaction)).cost).toMatchObject({ entityWrites: 1, indexWrites: 3 });
    expect(await found()).toEqual([true, false]);
    await expect(db("Commit", transaction)).rejects.toThrow("expired");
    await db("Rollback", transaction);
  });

  test("a second group needs xg, and a read-only one takes no writes", async () => {
    const { db } = await startApi({ mode });
    for (const crossGroup of [true, false]) {
      const transaction = await db("BeginTransaction", { app: APP, crossGroup, mode: Mode.READ_ONLY });
      await read(db, ["A", "a"], transaction);
      await read(db, ["A", "a", "B", "b"], transaction);
      const second = read(db, ["A", "b"], transaction);
      await (crossGroup ? second : expect(second).rejects.toThrow("xg=True"));
      await expect(db("Put", { entity: [proto(["A", "a"])], transaction })).rejects.toThrow("read-only");
    }
  });

  test("the loser of a conflict goes on reading its snapshot, and fails at its commit", async () => {
    const { db } = await startApi({ mode });
    const [a, b] = [
      ["G", "g", "A", "a"],
      ["G", "g", "A", "b"],
    ];
    await db("Put", { entity: [proto(a, n(1)), proto(b, n(1))] });
    const [winner, loser] = [await db("BeginTransaction", { app: APP }), await db("BeginTransaction", { app: APP })];
    expect(await read(db, a, loser)).toBe(1);
    await db("Put", { entity: [proto(a, n(2)), proto(b, n(2))], transaction: winner });
    await db("Commit", winner);
    expect(await read(db, b, loser)).toBe(1);
    await db("Put", { entity: [proto(b, n(3))], transaction: loser });
    await expect(db("Commit", loser)).rejects.toMatchObject({ code: ErrorCode.CONCURRENT_TRANSACTION });
    expect(await read(db, b, await db("BeginTransaction", { app: APP, previous: loser }))).toBe(2);
  });

  test("one that only writes is not idle, but expires all the same", async () => {
    const { db, skip } = await startApi({ mode });
    const [busy, late] = [await db("BeginTransaction", { app: APP }), await db("BeginTransaction", { app: APP })];
    for (let i = 0; i < 12; i++, skip(6)) await db("Put", { entity: [proto(["A", "a"], n(i))], transaction: busy });
    await db("Commit", busy);
    expect(await read(db, ["A", "a"])).toBe(11);
    await expect(db("Put", { entity: [proto(["A", "a"])], transaction: late })).rejects.toThrow("expired");
  });
});

test("a transaction holds no more than a commit can take", async () => {
  const { db } = await startApi();
  const transaction = await db("BeginTransaction", { app: APP });
  const big = { text: { stringValue: "x".repeat(1e6), excludeFromIndexes: true } };
  const put = (names) =>
    db("Put", { entity: [...names].map((name) => proto(["G", "g", "A", name], big)), transaction });
  await put("abcdefgh");
  await put("ghij");
  await expect(put("k")).rejects.toThrow("too big");
  expect((await db("Commit", transaction)).cost.entityWrites).toBe(10);
});

test("a commit that may have been made is not reported as a conflict", async () => {
  const { db, server } = await startApi();
  server.injectFault({ effect: "errorAfterCommit" });
  await expect(db("Put", { entity: rows(1) })).rejects.toMatchObject({ code: ErrorCode.TIMEOUT });
});

test("ranges of ids pass over those of commits, and the reverse", async () => {
  const { db, json } = await startApi({ autoIdPolicy: "sequential" });
  const insert = async () => {
    const mutations = [{ insert: { key: keyOf("A") } }];
    return (await json("commit", { mode: "NON_TRANSACTIONAL", mutations })).mutationResults[0].key.path[0].id;
  };
  const modelKey = reference("A");
  expect(await insert()).toBe("1");
  expect(await db("AllocateIds", { modelKey, size: 1_000_000n })).toMatchObject({ start: 2n, end: 1_000_001n });
  expect(await db("AllocateIds", { modelKey, max: 2_000_000n })).toMatchObject({ start: 1_000_002n, end: 2_000_000n });
  expect(await insert()).toBe("2000001");
  await expect(db("AllocateIds", { modelKey, size: 2n ** 62n })).rejects.toThrow("Exceeded maximum");
});
