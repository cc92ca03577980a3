import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import https from "node:https";
import { text } from "node:stream/consumers";
import { credentials, status } from "@grpc/grpc-js";
import { expect, test } from "vitest";
import { SetupError, startServer } from "../../src/server/index.js";
import { grpcClient, h2Request, h2Session, rawSocket, tempFile } from "./clients.js";
import { encode, grpcPath, start, upsert } from "./server.js";

/** A self-signed certificate for localhost. Node cannot issue one, and no private key belongs in a repository. */
function selfSigned() {
  const der = (tag, ...parts) => {
    const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
    const { length } = content;
    const prefix = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
    return Buffer.concat([Buffer.from([tag, ...prefix]), content]);
  };
  const sequence = (...parts) => der(0x30, ...parts);
  const ecdsaWithSha256 = sequence(der(0x06, [0x2a, 0x86, 0x48, 0xce, 0x3d, 0x04, 0x03, 0x02]));
  const commonName = sequence(der(0x31, sequence(der(0x06, [0x55, 0x04, 0x03]), der(0x0c, "localhost"))));
  const validity = sequence(der(0x17, "200101000000Z"), der(0x18, "99991231235959Z"));

  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const subjectKey = publicKey.export({ type: "spki", format: "der" });
  const body = sequence(der(0x02, [1]), ecdsaWithSha256, commonName, validity, commonName, subjectKey);
  const certificate = sequence(body, ecdsaWithSha256, der(0x03, [0], sign("sha256", body, privateKey)));
  const ca = `-----BEGIN CERTIFICATE-----\n${certificate
    .toString("base64")
    .match(/.{1,64}/g)
    .join("\n")}\n-----END CERTIFICATE-----\n`;
  return { ca, tlsCert: tempFile(ca), tlsKey: tempFile(privateKey.export({ type: "pkcs8", format: "pem" })) };
}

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
