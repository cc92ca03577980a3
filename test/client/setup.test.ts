// Addresses, tokens, TLS and Google's credentials. Every server here is a Kindred on loopback.
import { generateKeyPairSync } from "node:crypto";
import { JWT, OAuth2Client } from "google-auth-library";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { connect } from "../../src/client/client.js";
import { findEndpoint } from "../../src/client/endpoint.js";
import { loadPeer } from "../../src/protocol/peer.js";
import { isOutcomeUnknown } from "../../src/protocol/status.js";
import { start, upsert } from "../server/server.js";
import { selfSigned } from "../support/certificate.js";
import { tempFile } from "../support/files.js";
import { clientOf } from "./support.js";

beforeEach(() => {
  for (const name of ["DATASTORE_EMULATOR_HOST", "DATASTORE_HOST", "KINDRED_TOKEN"]) vi.stubEnv(name, undefined);
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

const commit = (host, options?) => clientOf(host, options).ask("commit", upsert("a"));
const committed = { mutationResults: [{}] };

async function startSecure(token = "secret") {
  const { tlsCert, tlsKey } = selfSigned();
  const { server } = await start({ tlsCert, tlsKey, tokenFile: tempFile(token) });
  return { host: `localhost:${server.port}`, caFile: tlsCert };
}

function serviceAccount() {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return {
    type: "service_account",
    client_email: "app@example.com",
    private_key: privateKey.export({ type: "pkcs8", format: "pem" }),
  };
}

test.each([
  [{ host: "db:9" }, {}, "http://db:9"],
  [{ host: "db" }, { DATASTORE_EMULATOR_HOST: "other:1" }, "http://db:8081"],
  [{ host: "https://db/" }, {}, "https://db"],
  [{ host: "[::1]:9" }, {}, "http://[::1]:9"],
  [{}, { DATASTORE_EMULATOR_HOST: "db:9", DATASTORE_HOST: "https://db:9" }, "https://db:9"],
  [{ credentials: "google" }, {}, "https://datastore.googleapis.com"],
  [{ credentials: "google", host: "db" }, {}, "https://db"],
  [{ credentials: "google" }, { DATASTORE_EMULATOR_HOST: "db:9" }, "http://db:9"],
])("%j with the environment %j means %s", (options, env, origin) => {
  const { url, headers } = findEndpoint({ project: "demo", ...options }, env);
  expect(url.origin).toBe(origin);
  if (url.protocol === "http:") expect(headers).toEqual({});
});

test.each([
  [{}, "No server is named"],
  [{ host: "8081" }, "is not an address"],
  [{ host: "https://me:hunter2@db" }, '"https://***@db" (host) is not an address'],
  [{ host: "db", token: "two words" }, "must be one token"],
  [{ host: "db", caFile: "no-such.pem" }, "Cannot read the CA file no-such.pem"],
  [{ host: "db", timeoutSeconds: 0 }, "timeoutSeconds"],
  [{ host: "http://db", credentials: "google" }, "over TLS only"],
  [{ host: "db", credentials: { private_key: "" } }, "credentials must be"],
  [{ host: "db", credentials: "google", token: "t" }, "not both"],
])("the options %j are refused", (options, message) => {
  expect(() => connect({ project: "demo", ...options })).toThrow(message);
});

test("a token and a CA file open a secured server, and each thing that is missing is named", async () => {
  const { host, caFile } = await startSecure();
  expect(await commit(host, { caFile, token: "secret" })).toMatchObject(committed);
  await expect(commit(host, { caFile })).rejects.toThrow("Set KINDRED_TOKEN");
  await expect(commit(host, { token: "secret" })).rejects.toThrow("wants TLS");
  await expect(commit(`https://${host}`)).rejects.toThrow(/Cannot trust .* CA file/);
  await expect(commit(host.replace("localhost", "127.0.0.1"), { caFile })).rejects.toThrow("Cannot trust");
  vi.stubEnv("KINDRED_TOKEN", "secret\n");
  expect(await commit(host, { caFile })).toMatchObject(committed);
  await expect(commit(host, { caFile, token: "wrong" })).rejects.toMatchObject({ status: "UNAUTHENTICATED" });
});

test("a server without TLS, and no server at all, are told apart", async () => {
  const { server } = await start();
  await expect(commit(`https://${server.hostPort}`)).rejects.toThrow("does not speak TLS");
  await server.close();
  const error = await commit(server.hostPort).catch((error) => error);
  expect(error.message).toContain(`No server answers at http://${server.hostPort}`);
  expect(isOutcomeUnknown(error)).toBe(false);
});

test("a client of google-auth-library is asked for each call's token", async () => {
  const { host, caFile } = await startSecure("second");
  const credentials = new OAuth2Client();
  const { ask, client } = clientOf(host, { caFile, credentials });
  await expect(ask("commit", upsert("a"))).rejects.toThrow("Cannot get a token");
  credentials.setCredentials({ access_token: "first" });
  await expect(ask("commit", upsert("a"))).rejects.toThrow("Check the credentials");
  credentials.setCredentials({ access_token: "second" });
  expect(await ask("commit", upsert("a"))).toMatchObject(committed);
  expect(client.post).toBeUndefined();
});

test('"google" signs in with the service account of GOOGLE_APPLICATION_CREDENTIALS, which needs no token endpoint', async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const account = serviceAccount();
  const signer = new JWT({
    email: account.client_email,
    key: account.private_key,
    scopes: "https://www.googleapis.com/auth/datastore",
  });
  signer.useJWTAccessWithScope = true;
  const { host, caFile } = await startSecure((await signer.getRequestHeaders()).get("authorization").split(" ")[1]);
  vi.stubEnv("GOOGLE_APPLICATION_CREDENTIALS", tempFile(JSON.stringify(account)));
  expect(await commit(host, { caFile, credentials: "google" })).toMatchObject(committed);
});

test("calls with credentials carry Google's routing headers, and not KINDRED_TOKEN", async () => {
  const credentials = {
    getRequestHeaders: async () => ({ Authorization: "Bearer g", "X-Goog-User-Project": "payer" }),
  };
  const { headers } = findEndpoint(
    { project: "example.com:demo", database: "two", credentials },
    { KINDRED_TOKEN: "k" },
  );
  expect(await headers()).toEqual({
    authorization: "Bearer g",
    "x-goog-user-project": "payer",
    "x-goog-request-params": "project_id=example.com%3Ademo&database_id=two",
    "google-cloud-resource-prefix": "projects/example.com:demo",
  });
});

test("a peer that is not installed is named, with the command that installs it", async () => {
  const name = "not-installed";
  await expect(loadPeer(name, "This", () => import(name))).rejects.toThrow(`Run: npm install ${name}`);
});
