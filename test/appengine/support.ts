// Calls /rpc_http as App Engine's libraries do.
import { create, fromBinary, fromJson, toBinary, toJson } from "@bufbuild/protobuf";
import { fromLegacyEntity, toLegacyEntity, toLegacyProperty } from "../../src/legacy/entity.js";
import { toReference } from "../../src/legacy/key.js";
import { toBuffer, toBytes } from "../../src/protocol/bytes.js";
import {
  EntitySchema,
  KeySchema,
  ValueSchema,
} from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import * as datastore from "../../src/protocol/generated/own/appengine/datastore_pb.js";
import { EmptySchema, RequestSchema, ResponseSchema } from "../../src/protocol/generated/own/appengine/envelope_pb.js";
import * as memcache from "../../src/protocol/generated/own/appengine/memcache_pb.js";
import * as taskqueue from "../../src/protocol/generated/own/appengine/taskqueue_pb.js";
import { start } from "../server/server.js";

export const APP = "s~demo";

const pair = (module, name) => [module[`${name}RequestSchema`], module[`${name}ResponseSchema`] ?? EmptySchema];

/** Each method's request and response. */
export const METHODS = {
  "datastore_v3.Get": pair(datastore, "Get"),
  "datastore_v3.Put": pair(datastore, "Put"),
  "datastore_v3.Delete": pair(datastore, "Delete"),
  "datastore_v3.AllocateIds": pair(datastore, "AllocateIds"),
  "datastore_v3.RunQuery": [datastore.QuerySchema, datastore.QueryResultSchema],
  "datastore_v3.Next": [datastore.NextRequestSchema, datastore.QueryResultSchema],
  "datastore_v3.BeginTransaction": [datastore.BeginTransactionRequestSchema, datastore.TransactionSchema],
  "datastore_v3.Commit": [datastore.TransactionSchema, datastore.CommitResponseSchema],
  "datastore_v3.Rollback": [datastore.TransactionSchema, EmptySchema],
  "datastore_v3.GetIndices": [datastore.GetIndicesRequestSchema, datastore.CompositeIndicesSchema],
  ...Object.fromEntries(
    ["Get", "Set", "Delete", "Increment", "BatchIncrement"].map((name) => [`memcache.${name}`, pair(memcache, name)]),
  ),
  "memcache.FlushAll": [EmptySchema, EmptySchema],
  "memcache.Stats": [EmptySchema, memcache.StatsResponseSchema],
  ...Object.fromEntries(
    ["Add", "BulkAdd", "Delete", "PurgeQueue", "FetchQueueStats"].map((name) => [
      `taskqueue.${name}`,
      pair(taskqueue, name),
    ]),
  ),
};

const wire = (schema, json) => toBytes(toBinary(schema, fromJson(schema, json)));

/** A v1 key in JSON, of kinds and names in turn. The last name may be left out. */
export function keyOf(...path) {
  const elements = [];
  for (let i = 0; i < path.length; i += 2) elements.push({ kind: path[i], ...(path[i + 1] && { name: path[i + 1] }) });
  return { partitionId: { projectId: "demo" }, path: elements };
}

export const reference = (...path) => toBuffer(toReference(wire(KeySchema, keyOf(...path)), APP));

export const proto = (path, properties = {}) =>
  toBuffer(toLegacyEntity(wire(EntitySchema, { key: keyOf(...path), properties }), { appOf: () => APP }));

export const property = (name, value) => toBuffer(toLegacyProperty({ name, value: wire(ValueSchema, value) }));

/** The v1 JSON of an EntityProto. */
export const entityOf = (bytes) =>
  toJson(EntitySchema, fromBinary(EntitySchema, toBuffer(fromLegacyEntity(toBytes(bytes)))));

export const encodeRequest = (name, message) => toBinary(METHODS[name][0], create(METHODS[name][0], message));

export function envelope(name, request, ticket = "") {
  const [service, method] = name.split(".");
  return toBinary(RequestSchema, create(RequestSchema, { service, method, request, ticket }));
}

export function apiAt(hostPort) {
  const post = (body, headers = {}) => fetch(`http://${hostPort}/rpc_http`, { method: "POST", body, headers });

  /** Rejects with the envelope's failure, or with the HTTP status. */
  async function call(name, message = {}, ticket = "") {
    const reply = await post(envelope(name, METHODS[name] ? encodeRequest(name, message) : message, ticket));
    if (!reply.ok) throw Object.assign(new Error(await reply.text()), { status: reply.status });
    const { response, applicationError, rpcError } = fromBinary(ResponseSchema, Buffer.from(await reply.arrayBuffer()));
    if (applicationError) throw Object.assign(new Error(applicationError.detail), { code: applicationError.code });
    if (rpcError) throw Object.assign(new Error(rpcError.detail), { rpcCode: rpcError.code });
    return fromBinary(METHODS[name][1], response);
  }

  const service = (name) => (method, message, ticket) => call(`${name}.${method}`, message, ticket);
  return { post, call, db: service("datastore_v3"), cache: service("memcache"), queues: service("taskqueue") };
}

/** A server whose clock the test can move, with its API. */
export async function startApi(options = {}) {
  let skipped = 0;
  const started = await start({ clock: () => Date.now() * 1000 + skipped, ...options });
  return { ...started, ...apiAt(started.server.hostPort), skip: (seconds) => (skipped += seconds * 1e6) };
}
