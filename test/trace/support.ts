import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished } from "vitest";
import { open } from "../../src/library/index.js";
import { startServer } from "../../src/server/index.js";
import { upsert } from "../support/db.js";

export const newTraceId = () => randomBytes(16).toString("hex");
export const traceparent = (traceId) => `00-${traceId}-${randomBytes(8).toString("hex")}-01`;
export const patternsOf = ({ advice }) => advice.map(({ pattern }) => pattern);

/** The JSON API of the server at `hostPort`. */
export function apiOf(hostPort) {
  async function send(method, path, body = undefined, headers = {}) {
    const response = await fetch(`http://${hostPort}${path}`, {
      method,
      headers: { "content-type": "application/json", ...headers },
      body: body && JSON.stringify(body),
    });
    const json = await response.json();
    if (!response.ok) throw Object.assign(new Error(json.error.message), { status: json.error.status });
    return json;
  }
  const get = (path) => send("GET", `/kindred/${path}`);
  const list = async (query = "limit=1000") => (await get(`traces/requests?${query}`)).requests;

  /** A client whose calls all have these headers. */
  function client(headers = {}) {
    const call = (method, body = {}) => send("POST", `/v1/projects/demo:${method}`, body, headers);
    const commit = (mutations, transaction = undefined) =>
      call("commit", { mode: transaction ? "TRANSACTIONAL" : "NON_TRANSACTIONAL", transaction, mutations });
    return {
      call,
      commit,
      put: (key, properties = {}) => commit([upsert(key, properties)]),
      get: (key, transaction = undefined) => call("lookup", { keys: [key], readOptions: { transaction } }),
      query: (query, transaction = undefined) => call("runQuery", { query, readOptions: { transaction } }),
      begin: async () => (await call("beginTransaction")).transaction,
    };
  }

  return {
    hostPort,
    send,
    get,
    list,
    client,
    overview: () => get("traces"),
    /** Everything that the API tells. */
    async everything() {
      const requests = await list();
      return JSON.stringify([
        await get("traces"),
        requests,
        await Promise.all(requests.map(({ id }) => get(`traces/${id}`))),
      ]);
    },
    /** Runs `work` as one request, and gives its trace. */
    async request(work, headers = {}) {
      const traceId = newTraceId();
      await work(client({ traceparent: traceparent(traceId), ...headers }));
      return get(`traces/${traceId}`);
    },
    /** The traces of `count` requests that an application has reported, the oldest first. */
    async reported(count = 1) {
      const find = async () => (await list()).filter(({ status }) => status !== undefined);
      await expect.poll(async () => (await find()).length, { timeout: 20_000 }).toBe(count);
      return Promise.all((await find()).reverse().map(({ id }) => get(`traces/${id}`)));
    },
  };
}

export async function serve(options = {}) {
  const server = await startServer(options);
  onTestFinished(() => server.close());
  return { ...apiOf(server.hostPort), server };
}

export const PLACES = ["in process", "over gRPC"];

/** A database of the model library, with the API of the Kindred behind it. */
export async function openAt(place, { cache = undefined, ...options } = {}) {
  const host = place === "over gRPC" ? (await serve(options)).hostPort : undefined;
  const db = await open({
    project: "demo",
    cache,
    ...(host ? { host } : { store: "memory", listen: "127.0.0.1:0", ...options }),
  });
  onTestFinished(() => db.close());
  return { db, api: apiOf(host ?? db.hostPort) };
}

/** Serves `handler` on loopback for one test, and gives its origin. */
export async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}
