import { Datastore, PropertyFilter } from "@google-cloud/datastore";
import { status } from "@grpc/grpc-js";
import { expect, test } from "vitest";
import { range } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { dataOf, keyOf, namesOf, read, start } from "./client.js";

const LONG = "x".repeat(1501);

test("save, get, merge and delete", async () => {
  const { datastore } = await start();
  const [a, b, c] = ["a", "b", "c"].map((name) => datastore.key(["List", 7, "Task", name]));
  await datastore.save([a, b].map((key) => ({ key, data: { n: 1, done: false } })));
  await datastore.update({ key: a, data: { n: 2 } });
  await datastore.merge({ key: b, data: { n: 3 } });
  const [found] = await datastore.get([a, b, c]);
  expect(Object.fromEntries(found.map((e) => [keyOf(e).path.join("/"), dataOf(e)]))).toEqual({
    "List/7/Task/a": { n: 2 },
    "List/7/Task/b": { n: 3, done: false },
  });
  await datastore.delete([a, c]);
  expect(namesOf((await datastore.get([a, b, c]))[0])).toEqual(["b"]);
});

test("every type of value comes back", async () => {
  const { datastore } = await start();
  const key = datastore.key(["Task", "a"]);
  const data = {
    nothing: null,
    flags: [true, false],
    integers: [0, -1, Number.MAX_SAFE_INTEGER],
    doubles: [1.5, NaN, Infinity, -Infinity],
    strings: ["", "日本語 😀\0"],
    blob: Buffer.from([0, 1, 255]),
    dates: [new Date("2012-06-27T09:30:00.123Z"), new Date("1901-01-01T00:00:00Z")],
    key: datastore.key({ namespace: "other", path: ["List", "l", "Task", "t"] }),
    nested: { a: { b: [{ c: [1] }, {}] } },
    empty: [],
  };
  const point = { latitude: 35.01, longitude: -135.77 };
  await datastore.save({ key, data: { ...data, point: datastore.geoPoint(point), whole: datastore.double(2) } });
  expect(await read(datastore, key)).toEqual({ ...data, point, whole: 2 });
});

test("int64 values and ids are exact with wrapNumbers", async () => {
  const { datastore } = await start();
  const [min, max] = ["-9223372036854775808", "9223372036854775807"];
  const key = datastore.key(["Task", datastore.int(max)]);
  await datastore.save({ key, data: { min: datastore.int(min), max: datastore.int(max) } });
  const [entity] = await datastore.get(key, { wrapNumbers: true });
  expect([keyOf(entity).id, entity.min.value, entity.max.value]).toEqual([max, min, max]);
});

test("excludeFromIndexes allows long values, and hides them from queries", async () => {
  const { datastore } = await start();
  const key = datastore.key(["Task", "a"]);
  const data = {
    n: 1,
    shown: 1,
    text: LONG,
    list: [LONG],
    e: { text: LONG },
    parts: [{ text: LONG }],
    all: { a: [LONG] },
  };
  await datastore.save({ key, data, excludeFromIndexes: ["n", "text", "list[]", "e.text", "parts[].text", "all.*"] });
  expect(await read(datastore, key)).toEqual(data);
  const matching = async (name) =>
    namesOf(
      (
        await datastore
          .createQuery("Task")
          .filter(new PropertyFilter(name, "=", 1))
          .run()
      )[0],
    );
  expect([await matching("n"), await matching("shown")]).toEqual([[], ["a"]]);

  await datastore.save({ key, data, excludeLargeProperties: true });
  expect(await matching("n")).toEqual(["a"]);
});

test("incomplete keys are completed by save and by allocateIds", async () => {
  const { datastore } = await start();
  const keys = [["Task"], ["Task", "named"], ["List", "l", "Task"]].map((path) => datastore.key(path));
  await datastore.save(keys.map((key, n) => ({ key, data: { n } })));
  const [allocated] = await datastore.allocateIds(datastore.key("Task"), 2);
  expect([...keys, ...allocated].map(({ id }) => id)).toEqual([
    "5629499534213120",
    undefined,
    "5066549580791808",
    "6192449487634432",
    "4785074604081152",
  ]);
  for (const [n, key] of keys.entries()) expect(await read(datastore, key)).toEqual({ n });
});

test("projects, databases and namespaces are kept apart", async () => {
  await start();
  const settings = [
    {},
    { projectId: "other" },
    { namespace: "n" },
    { databaseId: "second" },
    { databaseId: "second", namespace: "n" },
  ];
  const clients = settings.map((options) => new Datastore({ ...options }));
  for (const [n, client] of clients.entries()) {
    await client.save({ key: client.key(["List", "l", "Task", "a"]), data: { n, list: client.key(["List", "l"]) } });
  }
  for (const [n, client] of clients.entries()) {
    const list = client.key(["List", "l"]);
    const [tasks] = await client
      .createQuery("Task")
      .hasAncestor(list)
      .filter(new PropertyFilter("list", "=", list))
      .run();
    expect(tasks.map(dataOf)).toEqual([{ n, list }]);

    const transaction = client.transaction();
    expect(await read(transaction, keyOf(tasks[0]))).toEqual({ n, list });
    transaction.delete(keyOf(tasks[0]));
    await transaction.commit();
    expect((await client.createQuery("Task").run())[0]).toEqual([]);
    expect((await client.allocateIds(client.key("Task"), 1))[0][0].namespace).toBe(settings[n].namespace);
  }
});

test("a get of more than one reply holds gives every entity", async () => {
  const { datastore } = await start();
  const keys = range(9).map((i) => datastore.key(["Task", `t${i}`]));
  await datastore.save(
    keys.map((key) => ({ key, data: { blob: Buffer.alloc(1_000_000) }, excludeFromIndexes: ["blob"] })),
  );
  expect(namesOf((await datastore.get(keys))[0]).sort()).toEqual(keys.map(({ name }) => name));
});

test("refusals carry their codes", async () => {
  const { datastore } = await start({ requireIndexes: true });
  const [a, b] = ["a", "b"].map((name) => datastore.key(["Task", name]));
  await datastore.save({ key: a, data: {} });
  for (const [call, code, fragment] of [
    [() => datastore.insert({ key: a, data: {} }), status.ALREADY_EXISTS, "entity already exists"],
    [() => datastore.update({ key: b, data: {} }), status.NOT_FOUND, "no entity to update"],
    [
      () => datastore.save({ key: b, data: { text: LONG } }),
      status.INVALID_ARGUMENT,
      '"text" is longer than 1500 bytes',
    ],
    [() => datastore.get(datastore.key("Task")), status.INVALID_ARGUMENT, "must not be incomplete"],
    [
      () => datastore.createQuery("Task").order("a").order("b").run(),
      status.FAILED_PRECONDITION,
      "no matching index found",
    ],
  ]) {
    await expect(call()).rejects.toMatchObject({ code, message: expect.stringContaining(fragment) });
  }
});

test("entities, indexes and cursors outlast a restart on disk", async () => {
  const store = tempDir();
  const query = (datastore) =>
    datastore
      .createQuery("Task")
      .filter(new PropertyFilter("done", "=", false))
      .order("n", { descending: true });
  const first = await start({ store });
  const keys = range(4).map((n) => first.datastore.key(["Task", `t${n}`]));
  await first.datastore.save(keys.map((key, n) => ({ key, data: { n, done: false } })));
  await first.datastore.delete(keys[1]);
  const [, { endCursor }] = await query(first.datastore).limit(1).run();
  await first.server.close();

  const { datastore } = await start({ store });
  expect(await read(datastore, keys[3])).toEqual({ n: 3, done: false });
  expect(namesOf((await query(datastore).start(endCursor).run())[0])).toEqual(["t2", "t0"]);
});
