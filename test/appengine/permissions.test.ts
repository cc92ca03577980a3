// Tokens that are read-only or limited to projects, at /rpc_http.
import { expect, test } from "vitest";
import { BeginTransactionRequest_Mode as Mode } from "../../src/protocol/generated/own/appengine/datastore_pb.js";
import { tempFile } from "../support/files.js";
import { APP, entityOf, envelope, METHODS, proto, reference, startApi } from "./support.js";

const TOKENS = "full\nreader read-only\nshop projects=demo\nother projects=other\nboth projects=demo,other\n";
const DENIED = /^This token is/;
const [KEY, ENTITY] = [reference("A", "a"), proto(["A", "a"])];
const ITEM = { key: Buffer.from("k"), value: Buffer.from("v") };
const TASK = { queue: "default", url: "/work", etaUsec: 0n };

const startGuarded = () => startApi({ tokenFile: tempFile(TOKENS) });
const ticketOf = (token, project = "demo") => `${token}@kindred/${project}/1`;

/** The limited tokens that are served. The others have to be denied. */
async function allowed({ call }, name, messageOf) {
  const tokens = [];
  for (const token of ["reader", "shop", "other"]) {
    await call(name, await messageOf(), ticketOf(token)).then(
      () => tokens.push(token),
      ({ message }) => expect(message, name).toMatch(DENIED),
    );
  }
  return tokens.join(" ");
}

test("each method is open to the tokens that cover its app and what it does", async () => {
  const api = await startGuarded();
  const asFull = (method, message) => api.db(method, message, "full");
  await asFull("Put", { entity: [ENTITY, proto(["A", "b"])] });
  const { cursor } = await asFull("RunQuery", { app: APP, kind: "A", count: 1 });
  const begin = (mode) => () => asFull("BeginTransaction", { app: APP, mode });
  const reads = {
    "datastore_v3.Get": () => ({ key: [KEY] }),
    "datastore_v3.RunQuery": () => ({ app: APP, kind: "A" }),
    "datastore_v3.Next": () => ({ cursor }),
    "datastore_v3.GetIndices": () => ({ app: APP }),
    "datastore_v3.BeginTransaction": () => ({ app: APP, mode: Mode.READ_ONLY }),
    "datastore_v3.Commit": begin(Mode.READ_ONLY),
    "datastore_v3.Rollback": begin(Mode.READ_ONLY),
    "memcache.Get": () => ({ key: [ITEM.key] }),
    "memcache.Stats": () => ({}),
    "taskqueue.FetchQueueStats": () => ({ queue: ["default"] }),
  };
  const writes = {
    "datastore_v3.Put": () => ({ entity: [ENTITY] }),
    "datastore_v3.Delete": () => ({ key: [KEY] }),
    "datastore_v3.AllocateIds": () => ({ modelKey: KEY, size: 1n }),
    "datastore_v3.BeginTransaction": () => ({ app: APP }),
    "datastore_v3.Commit": begin(Mode.READ_WRITE),
    "datastore_v3.Rollback": begin(Mode.READ_WRITE),
    "datastore_v3.Get": async () => ({ key: [KEY], transaction: await begin(Mode.READ_WRITE)() }),
    "memcache.Set": () => ({ item: [ITEM] }),
    "memcache.Delete": () => ({ item: [{ key: ITEM.key }] }),
    "memcache.Increment": () => ({ key: ITEM.key, delta: 1n }),
    "memcache.BatchIncrement": () => ({}),
    "memcache.FlushAll": () => ({}),
    "taskqueue.Add": () => TASK,
    "taskqueue.BulkAdd": () => ({ task: [TASK] }),
    "taskqueue.Delete": () => ({ queue: "default", name: ["t"] }),
    "taskqueue.PurgeQueue": () => ({ queue: "default" }),
  };
  expect(Object.keys({ ...reads, ...writes }).sort()).toEqual(Object.keys(METHODS).sort());
  for (const [name, messageOf] of Object.entries(reads)) {
    expect(await allowed(api, name, messageOf), name).toBe("reader shop");
  }
  for (const [name, messageOf] of Object.entries(writes))
    expect(await allowed(api, name, messageOf), name).toBe("shop");
});

test("a token reaches no other project through a later key, a ticket or a transaction", async () => {
  const api = await startGuarded();
  const asOther = (name, message) => api.call(name, message, ticketOf("other", "other"));
  const elsewhere = (bytes) => Buffer.from(bytes.toString("latin1").replace("s~demo", "~other"), "latin1");
  const secret = proto(["A", "a"], { secret: { booleanValue: true } });
  await api.db("Put", { entity: [secret] }, "full");

  const own = await asOther("datastore_v3.BeginTransaction", { app: "~other", crossGroup: true });
  for (const transaction of [undefined, own]) {
    for (const [method, message] of Object.entries({
      Get: { key: [elsewhere(KEY), KEY] },
      Put: { entity: [elsewhere(ENTITY), ENTITY] },
      Delete: { key: [elsewhere(KEY), KEY] },
      RunQuery: { app: "~other", ancestor: KEY },
    })) {
      await expect(asOther(`datastore_v3.${method}`, { ...message, transaction }), method).rejects.toThrow(/demo/);
    }
  }
  await expect(asOther("datastore_v3.AllocateIds", { reserve: [elsewhere(KEY), KEY] })).rejects.toThrow(/demo/);

  const transaction = await api.db("BeginTransaction", { app: APP }, "full");
  const renamed = { ...transaction, app: "~other" };
  for (const [name, message] of Object.entries({
    "datastore_v3.Rollback": renamed,
    "datastore_v3.Commit": renamed,
    "datastore_v3.BeginTransaction": { app: "~other", previous: renamed },
    "taskqueue.Add": { ...TASK, transaction },
  })) {
    await expect(asOther(name, message), name).rejects.toThrow('This token is not for the project "demo".');
  }
  const { result } = await api.db("Get", { key: [KEY], transaction }, "full");
  expect(entityOf(result[0].entity)).toEqual(entityOf(secret));
});

test("a token for one project needs no ticket that names it, and may come in the header", async () => {
  const api = await startGuarded();
  await api.cache("Set", { item: [ITEM] }, "other");
  const itemsFor = async (ticket) => (await api.cache("Get", { key: [ITEM.key] }, ticket)).item.length;
  expect([await itemsFor(ticketOf("both", "other")), await itemsFor("both")]).toEqual([1, 0]);
  const reply = await api.post(envelope("memcache.FlushAll"), { authorization: "Bearer reader" });
  expect(await reply.text()).toContain("This token is read-only");
});
