// A real server for one test, and Datastore's calls over each transport.
import { fromBinary, fromJson, toBinary, toJson } from "@bufbuild/protobuf";
import { onTestFinished } from "vitest";
import { Datastore } from "../../src/protocol/generated/full/google/datastore/v1/datastore_pb.js";
import { startServer } from "../../src/server/index.js";
import { grpcClient } from "./clients.js";

export const PROTOBUF = { "content-type": "application/x-protobuf" };

export const grpcPath = (method) => `/${Datastore.typeName}/${Datastore.method[method].name}`;
export const key = (name) => ({ path: [{ kind: "Task", name }] });
export const upsert = (name, properties = {}) => ({
  mode: "NON_TRANSACTIONAL",
  mutations: [{ upsert: { key: key(name), properties } }],
});

export function encode(method, json) {
  const { input } = Datastore.method[method];
  return Buffer.from(toBinary(input, fromJson(input, json)));
}

export function decode(method, bytes) {
  const { output } = Datastore.method[method];
  return toJson(output, fromBinary(output, bytes));
}

export async function start(options = {}) {
  const logged = [];
  const server = await startServer({ log: (line) => logged.push(line), ...options });
  onTestFinished(() => server.close());
  const post = (path, body = undefined, headers = {}) =>
    fetch(`http://${server.hostPort}${path}`, { method: "POST", body, headers });

  /** Calls a method with JSON, given as text, bytes or an object. */
  async function json(method, request, headers = {}) {
    const body = typeof request === "string" || request instanceof Buffer ? request : JSON.stringify(request);
    const response = await post(`/v1/projects/demo:${method}`, body, {
      "content-type": "application/json",
      ...headers,
    });
    const text = await response.text();
    return { status: response.status, text, ...JSON.parse(text) };
  }

  /** The names of the stored tasks. */
  async function names(headers = {}) {
    const { batch } = await json("runQuery", { query: { kind: [{ name: "Task" }] } }, headers);
    return (batch.entityResults ?? []).map(({ entity }) => entity.key.path[0].name);
  }

  return { server, logged, post, json, names, ...grpcClient(server.hostPort) };
}
