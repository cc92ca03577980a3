import { once } from "node:events";
import { createServer as createHttp2Server } from "node:http2";
import { connect as connectTcp, createServer } from "node:net";
import { onTestFinished } from "vitest";
import { connect } from "../../src/client/client.js";
import { toBuffer } from "../../src/protocol/bytes.js";
import { Call } from "../../src/protocol/call.js";
import { frame } from "../../src/protocol/grpc-framing.js";
import { decode, encode } from "../server/server.js";

/** A client for one test. `ask` takes and gives proto3 JSON. */
export function clientOf(host, options = {}) {
  const client = connect({ host, project: "demo", ...options });
  onTestFinished(() => client.close());
  const ask = async (method, request = {}, call = new Call()) =>
    decode(method, toBuffer(await client[method](encode(method, { projectId: "demo", ...request }), call)));
  return { client, ask };
}

async function listen(server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { host: `127.0.0.1:${server.address().port}`, sockets };
}

/** An HTTP/2 server that misbehaves as a test tells it to. `handle` gets each stream, and how many came before it. */
export async function scriptedServer(handle, settings = {}) {
  const received = [];
  const server = createHttp2Server({ settings }).on("stream", (stream, headers) => {
    stream.on("error", () => {}).resume();
    handle(stream, received.push(headers) - 1);
  });
  return { ...(await listen(server)), received };
}

export function succeed(stream, body = frame("")) {
  stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
  stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": 0 })).end(body, "latin1");
}

export function refuse(stream, code, headers = {}) {
  stream.respond({ "content-type": "application/grpc", "grpc-status": code, ...headers }, { endStream: true });
}

/** Passes bytes to a server and back. `cut` makes the connections so far swallow everything, as a dead route does. */
export async function relayTo(port) {
  const server = createServer((near) => {
    const far = connectTcp(port, "127.0.0.1").on("error", () => {});
    near
      .on("close", () => far.destroy())
      .pipe(far)
      .pipe(near);
  });
  const { host, sockets } = await listen(server);
  return { host, sockets, cut: () => sockets.forEach((socket) => socket.unpipe().resume()) };
}

/** Sends each connection these bytes, and nothing else. */
export const rawServer = (bytes) => listen(createServer((socket) => socket.resume().write(bytes)));
