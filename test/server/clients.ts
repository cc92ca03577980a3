// Clients for the server's tests, from the official one down to a bare socket. Each is closed when its test ends.
import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import { buffer } from "node:stream/consumers";
import { Client, credentials, Metadata } from "@grpc/grpc-js";
import { onTestFinished } from "vitest";

export const identity = (bytes) => bytes;

/** A grpc-js client whose `call` gives `{ code, details, headers, trailers, reply }`, also for an error. */
export function grpcClient(hostPort, { tls = credentials.createInsecure(), ...options } = {}) {
  const client = new Client(hostPort, tls, {
    "grpc.use_local_subchannel_pool": 1,
    "grpc.enable_http_proxy": 0,
    "grpc.max_receive_message_length": -1,
    "grpc-node.max_session_memory": 4096,
    ...options,
  });
  onTestFinished(() => client.close());

  function call(path, request = Buffer.alloc(0), { headers = {}, ...callOptions } = {}) {
    const metadata = new Metadata();
    for (const [name, value] of Object.entries(headers)) metadata.set(name, value);
    let handle;
    const result = new Promise((resolve) => {
      let reply, replyHeaders;
      const keep = (_, message) => (reply = message);
      handle = client.makeUnaryRequest(path, identity, identity, Buffer.from(request), metadata, callOptions, keep);
      handle.on("metadata", (received) => (replyHeaders = received.getMap()));
      handle.on("status", ({ code, details, metadata }) =>
        resolve({ code, details, headers: replyHeaders, trailers: metadata.getMap(), reply }),
      );
    });
    return Object.assign(result, { cancel: () => handle.cancel() });
  }

  return { client, call };
}

export function h2Session(hostPort, options = {}) {
  const session = http2.connect(`${options.ca ? "https" : "http"}://${hostPort}`, {
    maxSessionMemory: 4096,
    ...options,
  });
  session.on("error", () => {});
  onTestFinished(() => session.destroy());
  return session;
}

/** Opens a POST. `answer` gives the headers, merged with the trailers, and the body. */
export function h2Request(session, headers, options) {
  const stream = session.request({ ":method": "POST", ...headers }, options);
  const answer = new Promise((resolve) => {
    const received = {};
    const chunks = [];
    stream.on("response", (headers) => Object.assign(received, headers));
    stream.on("trailers", (trailers) => Object.assign(received, trailers));
    stream.on("data", (chunk) => chunks.push(chunk));
    for (const event of ["end", "error", "close"]) {
      stream.on(event, () => resolve({ headers: received, body: Buffer.concat(chunks) }));
    }
  });
  return { stream, answer };
}

/** Opens a gRPC call whose bytes the test writes itself. */
export function rawGrpc(session, path, headers = {}, options = undefined) {
  const { stream, answer } = h2Request(
    session,
    { ":path": path, "content-type": "application/grpc", te: "trailers", ...headers },
    options,
  );
  const status = answer.then(({ headers, body }) => ({
    code: Number(headers["grpc-status"]),
    details: decodeURIComponent(headers["grpc-message"] ?? ""),
    headers,
    body,
  }));
  return { stream, status, send: (bytes) => (stream.end(bytes), status) };
}

export function grpcFrame(message, { flag = 0, length = message.length } = {}) {
  const prefix = Buffer.from([flag, 0, 0, 0, 0]);
  prefix.writeUInt32BE(length, 1);
  return Buffer.concat([prefix, Buffer.from(message)]);
}

/** One HTTP/1.1 request with exactly these headers, which `fetch` would not allow. */
export async function httpRequest(port, method, path, headers = {}, body = undefined) {
  const request = http.request({ host: "127.0.0.1", port, method, path, headers, agent: false }).end(body);
  const [response] = await once(request, "response");
  return { status: response.statusCode, headers: response.headers, text: String(await buffer(response)) };
}

/** A TCP connection. `received()` is what has arrived so far, and `closed` gives all of it. */
export async function rawSocket(port, options = {}) {
  const socket = net.connect({ host: "127.0.0.1", port, noDelay: true, ...options });
  onTestFinished(() => socket.destroy());
  let received = "";
  socket.on("data", (chunk) => (received += chunk.toString("latin1"))).on("error", () => {});
  const closed = new Promise((resolve) => socket.on("close", () => resolve(received)));
  await once(socket, "connect");
  return { socket, closed, received: () => received };
}
