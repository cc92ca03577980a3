// A service of the tests' own on a real port. It does on demand what the engine does only by chance: wait, or fail.
import { createRegistry } from "@bufbuild/protobuf";
import { AnySchema, StringValueSchema } from "@bufbuild/protobuf/wkt";
import { onTestFinished } from "vitest";
import { toBytes } from "../../src/protocol/bytes.js";
import { StatusError } from "../../src/protocol/status.js";
import { Access } from "../../src/server/access.js";
import { Traffic } from "../../src/server/operations/traffic.js";
import { Port } from "../../src/server/port.js";
import { restRoute } from "../../src/server/rest.js";
import { Router } from "../../src/server/router.js";

export const PART_BYTES = 2 ** 16;

export async function startProbe(ips = ["127.0.0.1"], limits = {}) {
  const logged = [];
  /** Each call that reached a method. A call of Wait also has `release`, and later `abandoned`. */
  const calls = [];

  const handlers = {
    Echo: async (request) => toBytes(request),
    Fill: async (request) => "x".repeat(Number(request)),
    Refuse: async (request, call) => {
      call.replyMetadata = { "x-note": "refused" };
      throw new StatusError("ABORTED", String(request));
    },
    Note: async (request, call) => {
      call.replyMetadata = { "x-note": String(request) };
      return "";
    },
    BadNote: async (_, call) => {
      call.replyMetadata = { "bad name": "x" };
      return "";
    },
    Reject: () => Promise.reject(new TypeError("secret detail")),
    Throw: () => {
      throw new TypeError("secret detail");
    },
    Wait: (_, call, record) =>
      call.waitFor(new Promise((resolve) => (record.release = resolve))).catch((error) => {
        record.abandoned = error.status;
        throw error;
      }),
  };

  const methods = {};
  const routes = [];
  for (const [name, handler] of Object.entries(handlers)) {
    const unary = (request, call) => {
      const record = { name, call };
      calls.push(record);
      return handler(request, call, record);
    };
    methods[name] = { audience: "user", unary };
    const loadSchema = async () => ({
      input: AnySchema,
      output: AnySchema,
      registry: createRegistry(StringValueSchema),
    });
    routes.push(
      restRoute({ verb: "POST", path: new RegExp(`^/probe:${name}$`), unary, bind: (body) => body, loadSchema }),
    );
  }
  const bind = (_, { params, query }) => Buffer.from(`${params.id} ${query}`);
  routes.push(restRoute({ verb: "GET", path: /^\/probe\/(?<id>[^/]+)$/, unary: handlers.Echo, bind }));

  /** Sends parts without end, or fails after as many as the query says. Its call also has `sent`, and later `ended`. */
  async function* parts({ query, call }) {
    const record = { name: "Parts", call, sent: 0, ended: false };
    calls.push(record);
    try {
      for (; String(record.sent) !== query; record.sent++) yield "x".repeat(PART_BYTES);
      throw new TypeError("secret detail");
    } finally {
      record.ended = true;
    }
  }
  const handle = (request) => ({ status: 200, contentType: "text/plain", body: parts(request) });
  routes.push({ verb: "POST", path: /^\/probe:Parts$/, audience: "user", handle });

  const address = { host: "localhost", ips, port: 0 };
  const port = await Port.open(address, undefined, (line) => logged.push(line));
  let closed;
  const close = () => (closed ??= port.close());
  onTestFinished(close);
  const traffic = new Traffic(limits);
  port.serve({
    router: new Router([{ grpc: { name: "Probe", methods }, routes }]),
    access: await Access.create({ ...address, ips: ["127.0.0.1"] }, {}),
    traffic,
    permit: () => Promise.reject(new Error("The probe has no tokens.")),
  });
  return { port: port.number, hostPort: `127.0.0.1:${port.number}`, calls, logged, traffic, close };
}
