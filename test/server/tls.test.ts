import { once } from "node:events";
import https from "node:https";
import { text } from "node:stream/consumers";
import { credentials, status } from "@grpc/grpc-js";
import { expect, test } from "vitest";
import { SetupError, startServer } from "../../src/server/index.js";
import { selfSigned } from "../support/certificate.js";
import { tempFile } from "../support/files.js";
import { grpcClient, h2Request, h2Session, rawSocket } from "./clients.js";
import { encode, grpcPath, start, upsert } from "./server.js";

async function startSecure() {
  const { ca, ...files } = selfSigned();
  return { ca, ...(await start({ hostPort: "localhost:0", ...files })) };
}

async function get(url, options) {
  const [response] = await once(https.get(url, { agent: false, ...options }), "response");
  return text(response);
}

test("gRPC, HTTP/2 and HTTP/1.1 share the port under TLS", async () => {
  const { server, ca } = await startSecure();
  const { call } = grpcClient(server.hostPort, { tls: credentials.createSsl(Buffer.from(ca)) });
  expect((await call(grpcPath("commit"), encode("commit", { projectId: "demo", ...upsert("a") }))).code).toBe(
    status.OK,
  );

  const { stream, answer } = h2Request(h2Session(server.hostPort, { ca }), { ":path": "/v1/projects/demo:runQuery" });
  stream.end('{"query":{"kind":[{"name":"Task"}]}}');
  expect(JSON.parse((await answer).body).batch.entityResults).toHaveLength(1);

  expect(server.env.DATASTORE_HOST).toBe(`https://localhost:${server.port}`);
  expect(await get(server.env.DATASTORE_HOST, { ca, ALPNProtocols: ["http/1.1"] })).toBe("Ok\n");
  expect(await get(server.env.DATASTORE_HOST, { ca })).toBe("Ok\n");

  const midHandshake = await rawSocket(server.port);
  await server.close();
  expect(await midHandshake.closed).toBe("");
});

test("clients that speak in the clear or distrust the certificate get nothing, and do no harm", async () => {
  const { server, ca, call, logged } = await startSecure();
  const { socket, closed } = await rawSocket(server.port);
  socket.write("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
  expect(await closed).not.toContain("Ok");
  expect((await call("/grpc.health.v1.Health/Check")).code).toBe(status.UNAVAILABLE);
  await expect(get(server.env.DATASTORE_HOST)).rejects.toThrow("self-signed");
  expect(await get(server.env.DATASTORE_HOST, { ca })).toBe("Ok\n");
  expect(logged).toEqual([]);
});

test("files that cannot serve are refused at the start", async () => {
  const { tlsCert, tlsKey } = selfSigned();
  for (const [options, message] of [
    [{ tlsCert }, /both --tls-cert and --tls-key/],
    [{ tlsKey }, /both --tls-cert and --tls-key/],
    [{ tlsCert, tlsKey: `${tlsKey}.missing` }, /^Cannot read --tls-key .*ENOENT/],
    [{ tlsCert: tempFile(""), tlsKey }, /^--tls-cert .* is empty/],
    [{ tlsCert: tempFile("text"), tlsKey }, /^Cannot use --tls-cert .*PEM/],
    [{ tlsCert, tlsKey: selfSigned().tlsKey }, /mismatch/],
  ]) {
    const starting = startServer(options);
    await expect(starting).rejects.toThrow(SetupError);
    await expect(starting).rejects.toThrow(message);
  }
});
