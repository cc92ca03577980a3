import { Datastore } from "@google-cloud/datastore";
import { status } from "@grpc/grpc-js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { from, openDb, range, refused, STORES, where } from "../support/db.js";
import { adminClient, adminIndex, index, indexFileWith, restClient, seed, yamlOf } from "./support.js";

const BY_DUE = adminIndex("Task", "done", "-due");
const OPEN_TASKS = from("Task", { filter: where("done", "=", false), order: ["-due"] });
const task = (id) => ({ done: id % 2 === 0, due: id });

describe("Google's admin client", () => {
  test.each(STORES)("creates, gets, lists and deletes an index on %s", async (store) => {
    const db = await openDb({ store, requireIndexes: true });
    const admin = adminClient(db.hostPort);
    await seed(db, "Task", 5, task);
    await refused(db.ids(OPEN_TASKS), "no matching index found", "FAILED_PRECONDITION");

    const [creation] = await admin.createIndex({ projectId: "demo", index: BY_DUE });
    const [created, metadata] = await creation.promise();
    const { indexId } = created;
    expect(metadata.toJSON()).toMatchObject({
      indexId,
      common: { operationType: "CREATE_INDEX", state: "SUCCESSFUL", startTime: {}, endTime: {} },
      progressEntities: { workCompleted: "5", workEstimated: "5" },
    });
    const ready = { ...BY_DUE, projectId: "demo", indexId, state: "READY" };
    expect(created.toJSON()).toEqual(ready);
    expect((await admin.getIndex({ projectId: "demo", indexId }))[0]).toEqual(ready);
    expect((await admin.listIndexes({ projectId: "demo" }))[0]).toEqual([ready]);
    expect((await admin.listIndexes({ projectId: "other" }))[0]).toEqual([]);
    expect(await db.ids(OPEN_TASKS)).toEqual([5, 3, 1]);

    const [deletion] = await admin.deleteIndex({ projectId: "demo", indexId });
    await refused(db.ids(OPEN_TASKS), "no matching index found", "FAILED_PRECONDITION");
    const [deleted, deletionMetadata] = await deletion.promise();
    expect(deleted.toJSON()).toMatchObject({ ...BY_DUE, indexId });
    expect(deletionMetadata.toJSON().common).toMatchObject({ operationType: "DELETE_INDEX", state: "SUCCESSFUL" });
    await expect(admin.getIndex({ projectId: "demo", indexId })).rejects.toMatchObject({ code: status.NOT_FOUND });

    // The creation stays a success, although its index has gone.
    const { done, metadata: later } = await admin.checkCreateIndexProgress(creation.name);
    expect([done, later.toJSON()]).toEqual([true, metadata.toJSON()]);
  });

  test("lists, cancels and deletes operations", async () => {
    const { hostPort } = await openDb();
    const admin = adminClient(hostPort);
    const names = [];
    for (const name of ["a", "b", "c"]) {
      const [operation] = await admin.createIndex({ projectId: "demo", index: adminIndex("Task", name, "z") });
      await operation.promise();
      names.push(operation.name);
    }
    async function listed() {
      const found = [];
      const operations = admin.listOperationsAsync({ name: "projects/demo", pageSize: 2 }, { autoPaginate: false });
      for await (const { name } of operations) found.push(name);
      return found;
    }
    expect(await listed()).toEqual(names);

    await admin.cancelOperation({ name: names[0] });
    await admin.deleteOperation({ name: names[1] });
    expect(await listed()).toEqual([names[0], names[2]]);
    await expect(admin.getOperation({ name: names[1] })).rejects.toMatchObject({ code: status.NOT_FOUND });
    await expect(admin.getOperation({ name: "nonsense" })).rejects.toMatchObject({ code: status.INVALID_ARGUMENT });
    expect((await admin.listIndexes({ projectId: "demo" }))[0].map(({ state }) => state)).toEqual(
      Array(3).fill("READY"),
    );
  });

  test("gets the codes of refusals", async () => {
    const admin = adminClient((await openDb()).hostPort);
    const fails = (call, code) => expect(call).rejects.toMatchObject({ code });
    await admin.createIndex({ projectId: "demo", index: BY_DUE });
    await fails(admin.createIndex({ projectId: "demo", index: BY_DUE }), status.ALREADY_EXISTS);
    await fails(admin.createIndex({ projectId: "demo" }), status.INVALID_ARGUMENT);
    await fails(admin.createIndex({ index: BY_DUE }), status.INVALID_ARGUMENT);
    await fails(admin.getIndex({ projectId: "demo" }), status.INVALID_ARGUMENT);
    await fails(admin.deleteIndex({ projectId: "demo", indexId: "nope" }), status.NOT_FOUND);
    await fails(admin.listIndexes({ projectId: "demo", filter: "kind=Task" }), status.INVALID_ARGUMENT);
    await fails(
      admin.listIndexes({ projectId: "demo", pageSize: -1 }, { autoPaginate: false }),
      status.INVALID_ARGUMENT,
    );
  });
});

test("Datastore's index calls see the index file in every project, and no automatic index", async () => {
  const indexFile = indexFileWith(yamlOf(index("Book", "ancestor", "year"), index("Book", "author", "-year")));
  const declaring = await openDb({ indexFile });
  vi.stubEnv("DATASTORE_EMULATOR_HOST", declaring.hostPort);
  onTestFinished(() => vi.unstubAllEnvs());
  for (const projectId of ["demo", "example.com:other"]) {
    const datastore = new Datastore({ projectId });
    const [indexes] = await datastore.getIndexes();
    expect(indexes.map(({ metadata }) => metadata)).toMatchObject([
      { ...adminIndex("Book", "ancestor", "year"), projectId, state: "READY" },
      { ...adminIndex("Book", "author", "-year"), projectId, state: "READY" },
    ]);
    expect((await datastore.index(indexes[1].id).getMetadata())[0]).toEqual(indexes[1].metadata);
    expect(await datastore.getIndexesStream({ gaxOptions: { autoPaginate: false } }).toArray()).toHaveLength(2);
    expect(await restClient(declaring.hostPort).list(projectId)).toHaveLength(2);
  }

  const db = await openDb();
  const rest = restClient(db.hostPort);
  await db.ids(OPEN_TASKS);
  const [automatic] = await rest.overview();
  expect(automatic.source).toBe("automatic");
  expect(await rest.list()).toEqual([]);
  for (const verb of ["GET", "DELETE"]) {
    await refused(rest.send(verb, `/v1/projects/demo/indexes/${automatic.id}`), "does not exist", "NOT_FOUND");
  }
  expect(await rest.create(BY_DUE)).toMatchObject({ state: "READY" });
});

describe("REST", () => {
  test("an operation carries typed metadata and a typed response", async () => {
    const rest = restClient((await openDb()).hostPort);
    const { name, metadata } = await rest.begin({ ...BY_DUE, indexId: "ignored", state: "ERROR" });
    expect(name).toMatch(/^projects\/demo\/operations\/[\w-]+$/);
    const done = await rest.wait({ name });
    expect(done).toMatchObject({
      done: true,
      metadata: { "@type": "type.googleapis.com/google.datastore.admin.v1.IndexOperationMetadata" },
      response: {
        "@type": "type.googleapis.com/google.datastore.admin.v1.Index",
        indexId: metadata.indexId,
        state: "READY",
      },
    });
    expect(await rest.send("GET", `/v1/${name}`)).toEqual(done);
    expect(await rest.send("GET", "/v1/projects/demo/operations")).toEqual({ operations: [done] });
    expect(await rest.send("GET", "/v1/projects/other/operations")).toEqual({});
    await refused(rest.send("GET", `/v1/${name.replace("demo", "other")}`), "does not exist", "NOT_FOUND");
    expect(await rest.send("DELETE", `/v1/${name}`)).toEqual({});
    await refused(rest.send("GET", `/v1/${name}`), "does not exist", "NOT_FOUND");
  });

  test("pages stay whole while indexes are deleted", async () => {
    const rest = restClient((await openDb()).hostPort);
    const ids = [];
    for (const i of range(5)) ids.push((await rest.create(adminIndex(`Kind${5 - i}`, "a", "b"))).indexId);
    const seen = [];
    let token = "";
    do {
      const page = await rest.send("GET", `/v1/projects/demo/indexes?pageSize=2&pageToken=${token}`);
      seen.push(page.indexes.map(({ indexId }) => indexId));
      await rest.wait(await rest.send("DELETE", `/v1/projects/demo/indexes/${page.indexes.at(-1).indexId}`));
      token = page.nextPageToken;
    } while (token);
    expect(seen).toEqual([ids.slice(0, 2), ids.slice(2, 4), ids.slice(4)]);
  });

  test.each([
    ["indexes?filter=state%3DREADY", "filter is not supported"],
    ["operations?filter=done%3Dtrue", "filter is not supported"],
    ["indexes?pageToken=nonsense", "page token"],
    ["indexes?pageSize=-1", "pageSize"],
    ["operations?page_size=many", "pageSize"],
  ])("GET %s is refused", async (path, fragment) => {
    await refused(restClient((await openDb()).hostPort).send("GET", `/v1/projects/demo/${path}`), fragment);
  });

  const columns = (count) => range(count).map((i) => `p${i}`);

  test.each([
    ["no ancestor mode", { ...BY_DUE, ancestor: undefined }, "NONE or ALL_ANCESTORS"],
    ["an unknown ancestor mode", { ...BY_DUE, ancestor: 7 }, "NONE or ALL_ANCESTORS"],
    ["no direction", { ...BY_DUE, properties: [{ name: "a" }, { name: "b" }] }, "ASCENDING or DESCENDING"],
    ["no property", adminIndex("Task", "ancestor"), "from 1 to 100 properties"],
    ["101 properties", adminIndex("Task", ...columns(101)), "from 1 to 100 properties"],
    ["a single property", adminIndex("Task", "-due"), "single property"],
    ["a single property and the key", adminIndex("Task", "due", "__key__"), "single property"],
    ["no kind", adminIndex("", "a", "b"), "kind is the empty string"],
    ["a reserved kind", adminIndex("__kind__", "a", "b"), "reserved"],
    ["an empty name", adminIndex("Task", "a", ""), "empty string"],
    ["a reserved name", adminIndex("Task", "a", "__b__"), "reserved"],
    ["a long name", adminIndex("Task", "a", "é".repeat(751)), "longer than 1500 bytes"],
    ["an unknown field", { ...BY_DUE, unique: true }, "Invalid JSON"],
  ])("an index with %s is refused", async (_, definition, fragment) => {
    const rest = restClient((await openDb()).hostPort);
    await refused(rest.begin(definition), fragment);
    expect(await rest.list()).toEqual([]);
  });

  test.each([[["ancestor", "due"]], [["-__key__"]], [["tag", "tag", "due"]], [["完了", "a.b"]], [columns(100)]])(
    "an index on %j is taken",
    async (names) => {
      const definition = adminIndex("Task", ...names);
      expect(await restClient((await openDb()).hostPort).create(definition)).toMatchObject(definition);
    },
  );

  test("an index of the file can be neither created again nor deleted", async () => {
    const rest = restClient(
      (await openDb({ indexFile: indexFileWith(yamlOf(index("Task", "done", "-due"))) })).hostPort,
    );
    await refused(rest.begin(BY_DUE), "already exists", "ALREADY_EXISTS");
    const [{ indexId }] = await rest.list();
    await refused(rest.send("DELETE", `/v1/projects/demo/indexes/${indexId}`), "index file", "FAILED_PRECONDITION");
    expect(await rest.send("GET", "/v1/projects/demo/operations")).toEqual({});
  });

  test("of racing creations of one index, one wins", async () => {
    const rest = restClient((await openDb({ store: "disk" })).hostPort);
    const outcomes = await Promise.all(
      range(6).map(() =>
        rest.begin(BY_DUE).then(
          () => "OK",
          ({ status }) => status,
        ),
      ),
    );
    expect(outcomes.sort()).toEqual([...Array(5).fill("ALREADY_EXISTS"), "OK"]);
  });

  test("a build shows its progress, cannot be deleted, and can be cancelled", async () => {
    const db = await openDb();
    const rest = restClient(db.hostPort);
    // A build lets other calls in after every 200 entities, so these few are over long before it is.
    await seed(db, "Task", 40_000, task);
    const { indexRows } = await rest.expectClean();
    const { name, metadata } = await rest.begin(BY_DUE);
    const path = `/v1/projects/demo/indexes/${metadata.indexId}`;
    expect(await rest.send("GET", path)).toMatchObject({ state: "CREATING" });
    await refused(rest.send("DELETE", path), "is being created", "FAILED_PRECONDITION");
    let waited;
    do waited = await rest.send("POST", `/v1/${name}:wait`, { timeout: "0s" });
    while (!waited.metadata.progressEntities.workEstimated);
    expect(waited.done).toBeUndefined();
    expect(waited.metadata).toMatchObject({
      common: { state: "PROCESSING" },
      progressEntities: { workEstimated: "40000" },
    });
    expect(Number(waited.metadata.progressEntities.workCompleted)).toBeGreaterThan(0);

    await rest.send("POST", `/v1/${name}:cancel`, {});
    expect(await rest.wait({ name })).toMatchObject({
      done: true,
      error: { code: status.CANCELLED },
      metadata: { common: { state: "CANCELLED" } },
    });
    expect(await rest.list()).toEqual([]);
    expect(await rest.expectClean()).toMatchObject({ indexRows });
  });
});
