// The example of docs/operations.md. It needs a server with TLS and tokens.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Datastore } from "@google-cloud/datastore";
import { credentials, Metadata } from "@grpc/grpc-js";
import { OAuth2Client } from "google-auth-library";

const { KINDRED_ENDPOINT: endpoint, KINDRED_CA_FILE: caFile } = process.env;
assert(endpoint, "Without an endpoint the client would call Google. Use npm run test:clients.");

function connect(token) {
  const authClient = new OAuth2Client(); // so that it looks for no Google credentials
  const metadata = new Metadata();
  metadata.set("authorization", `Bearer ${token}`);
  const sslCreds = credentials.combineChannelCredentials(
    credentials.createSsl(readFileSync(caFile)),
    credentials.createFromMetadataGenerator((_, done) => done(null, metadata)),
  );
  const datastore = new Datastore({ projectId: "shop", apiEndpoint: endpoint, authClient, sslCreds });
  return datastore;
}

const [writer, reader] = [connect("writer"), connect("reader")];
const entity = { key: writer.key(["Client", "Node"]), data: { n: 1 } };
await writer.save(entity);
assert.equal((await reader.get(entity.key))[0].n, 1);
await assert.rejects(reader.save(entity), /PERMISSION_DENIED/);
await assert.rejects(connect("wrong").get(entity.key), /UNAUTHENTICATED/);
