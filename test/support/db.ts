// A real server and a terse gRPC client for it. Requests and replies are proto3 JSON.
import { fromBinary, fromJson, toBinary, toJson } from "@bufbuild/protobuf";
import { Client, credentials, status } from "@grpc/grpc-js";
import { expect, onTestFinished } from "vitest";
import { Datastore } from "../../src/protocol/generated/full/google/datastore/v1/datastore_pb.js";
import { startServer } from "../../src/server/index.js";
import { tempDir } from "./files.js";

/** `npm run test:stores` runs the same tests on the shared stores instead. */
export const IS_SHARED = process.env.KINDRED_ON_SHARED_STORES !== undefined;
const shared = IS_SHARED ? await import("../stores/support.js") : undefined;
export const STORES = shared?.SHARED_STORES ?? ["memory", "disk"];
const DEEP = { recursionLimit: 1000 };

/** A fresh location for one of `STORES`. Any other is taken as it is. */
export function freshLocation(name) {
  return name === "disk" ? tempDir() : shared?.SHARED_STORES.includes(name) ? shared.emptyStore(name) : name;
}

/** Starts a server for one test, or on a shared store two, which take its calls in turn. */
export async function openDb(options = {}) {
  const logged = [];
  const store = await freshLocation(options.store);
  const servers = [];
  for (let count = store?.includes("://") ? 2 : 1; servers.length < count;) {
    const server = await startServer({ log: (line) => logged.push(line), requireIndexes: false, ...options, store });
    onTestFinished(() => server.close());
    servers.push(server);
  }
  const [server] = servers;
  return Object.assign(connect(servers.map(({ hostPort }) => hostPort)), { server, servers, store, logged });
}

/** A failed call rejects with `{ status: "ABORTED", message }`. */
export function connect(addresses, defaults = { projectId: "demo" }) {
  const hostPorts = [addresses].flat();
  const [hostPort] = hostPorts;
  const channel = { "grpc.use_local_subchannel_pool": 1, "grpc.enable_http_proxy": 0 };
  const clients = hostPorts.map((address) => new Client(address, credentials.createInsecure(), channel));
  onTestFinished(() => clients.forEach((client) => client.close()));
  let calls = 0;

  /** The reply's headers are in its `metadata`, which comparisons do not see. */
  function call(method, request = {}, callOptions = {}) {
    const { name, input, output } = Datastore.method[method];
    const bytes = Buffer.from(toBinary(input, fromJson(input, dropUndefined({ ...defaults, ...request }), DEEP)));
    return new Promise((resolve, reject) => {
      let metadata;
      const done = (error, reply) =>
        error
          ? reject(Object.assign(new Error(error.details), { status: status[error.code] }))
          : resolve(
              Object.defineProperty(toJson(output, fromBinary(output, reply, DEEP)), "metadata", { value: metadata }),
            );
      const same = (x) => x;
      clients[calls++ % clients.length]
        .makeUnaryRequest(`/${Datastore.typeName}/${name}`, same, same, bytes, callOptions, done)
        .on("metadata", (received) => (metadata = received.getMap()));
    });
  }

  const commit = (mutations, transaction = undefined) =>
    call("commit", { mode: transaction ? "TRANSACTIONAL" : "NON_TRANSACTIONAL", transaction, mutations });

  /** Follows NOT_FINISHED as clients do. Gives the last batch's fields, with the results of all. */
  async function query(query, request = {}) {
    const results = [];
    for (let next = query, batches = 1; ; batches++) {
      const { batch } = await call("runQuery", { ...request, query: next });
      results.push(...(batch.entityResults ?? []));
      const entities = results.map(({ entity }) => entity);
      if (batch.moreResults !== "NOT_FINISHED")
        return { ...batch, batches, results, entities, ids: entities.map(idOf) };
      next = { ...query, startCursor: batch.endCursor, offset: 0, limit: query.limit && query.limit - results.length };
    }
  }

  return {
    hostPort,
    hostPorts,
    call,
    commit,
    query,
    put: (key, properties = {}) => commit([upsert(key, properties)]),
    /** Upserts `{ name: properties }` as root entities. */
    seed: (kind, byName) => commit(Object.entries(byName).map(([name, p]) => upsert(key(kind, name), p))),
    /** The entity's properties as plain values, or undefined. */
    async get(key, readOptions = undefined) {
      const { found } = await call("lookup", { keys: [key], readOptions });
      return found && plainProperties(found[0].entity);
    },
    ids: async (q, request = {}) => (await query(q, request)).ids,
    async aggregate(nestedQuery, aggregations, request = {}) {
      const { batch } = await call("runAggregationQuery", {
        ...request,
        aggregationQuery: { nestedQuery, aggregations },
      });
      return batch.aggregationResults[0].aggregateProperties;
    },
    begin: async (transactionOptions = undefined) =>
      (await call("beginTransaction", { transactionOptions })).transaction,
  };
}

function dropUndefined(json) {
  if (Array.isArray(json)) return json.map(dropUndefined);
  if (json === null || typeof json !== "object") return json;
  return Object.fromEntries(Object.entries(json).flatMap(([k, v]) => (v === undefined ? [] : [[k, dropUndefined(v)]])));
}

/** `key("Shelf", "top", "Jar", 7)`: strings are names, numbers are ids. An odd count leaves it incomplete. */
export function key(...parts) {
  const path = [];
  for (let i = 0; i < parts.length; i += 2) {
    const id = parts[i + 1];
    path.push({ kind: parts[i], ...(typeof id === "string" ? { name: id } : id !== undefined && { id: String(id) }) });
  }
  return { path };
}

export function idOf({ key }) {
  const { name, id } = key.path.at(-1);
  return name ?? Number(id);
}

/** Whole numbers become integers. An object is a key if it has a `path`, and otherwise a Value already. */
export function value(x) {
  if (x === null) return { nullValue: null };
  if (Array.isArray(x)) return { arrayValue: { values: x.map(value) } };
  if (typeof x === "string") return { stringValue: x };
  if (typeof x === "boolean") return { booleanValue: x };
  if (typeof x === "bigint" || Number.isInteger(x)) return { integerValue: String(x) };
  if (typeof x === "number") return { doubleValue: Number.isFinite(x) ? x : String(x) };
  return x.path ? { keyValue: x } : x;
}

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, change(v)]));

export const entity = (key, properties = {}) => ({ key, properties: mapValues(properties, value) });
export const upsert = (key, properties = {}) => ({ upsert: entity(key, properties) });
export const embedded = (properties) => ({ entityValue: entity(undefined, properties) });
export const unindexed = (x) => ({ ...value(x), excludeFromIndexes: true });

/** The reverse of `value`, for the types that it takes. */
export function plain(v) {
  if ("nullValue" in v) return null;
  if (v.arrayValue) return (v.arrayValue.values ?? []).map(plain);
  if (v.entityValue) return plainProperties(v.entityValue);
  const number = v.integerValue ?? v.doubleValue;
  return number === undefined ? (v.stringValue ?? v.booleanValue ?? v) : Number(number);
}

export const plainProperties = ({ properties = {} }) => mapValues(properties, plain);

const OPERATORS = {
  "=": "EQUAL",
  "!=": "NOT_EQUAL",
  "<": "LESS_THAN",
  "<=": "LESS_THAN_OR_EQUAL",
  ">": "GREATER_THAN",
  ">=": "GREATER_THAN_OR_EQUAL",
};

export const where = (name, op, x) => ({
  propertyFilter: { property: { name }, op: OPERATORS[op] ?? op, value: value(x) },
});
export const under = (ancestor) => where("__key__", "HAS_ANCESTOR", ancestor);
export const and = (...filters) => ({ compositeFilter: { op: "AND", filters } });
export const or = (...filters) => ({ compositeFilter: { op: "OR", filters } });

/** `from("Task", { filter, order: ["done", "-due"], select: ["due"], distinct: ["due"], limit: 3 })`. */
export function from(kind, { order = [], select = [], distinct = [], ...rest } = {}) {
  return {
    kind: kind === undefined ? [] : [{ name: kind }],
    order: order.map((x) => ({
      property: { name: x.replace(/^-/, "") },
      direction: x[0] === "-" ? "DESCENDING" : "ASCENDING",
    })),
    projection: select.map((name) => ({ property: { name } })),
    distinctOn: distinct.map((name) => ({ name })),
    ...rest,
  };
}

export const range = (n) => Array.from({ length: n }, (_, i) => i);

/** Asserts that a call fails with this status, and a message that holds `fragment` or matches it. */
export async function refused(call, fragment, status = "INVALID_ARGUMENT") {
  const message = typeof fragment === "string" ? expect.stringContaining(fragment) : expect.stringMatching(fragment);
  await expect(call).rejects.toMatchObject({ status, message });
}
