// Runs each language's own tests, which use Google's client for that language, against a real `kindred start`.
// One language alone: `npm run test:clients -- -t Java`.
import { describe, expect, onTestFinished, test } from "vitest";
import { runTests, serve } from "./harness.js";
import { go, java, python } from "./toolchains.js";
import { startWiretap } from "./wiretap.js";

// `suite`, `write` and `read` select tests, in the words of each language's runner.
const PYTHON = {
  toolchain: python,
  suite: "test_datastore.py",
  write: "test_exchange.py::test_write",
  read: "test_exchange.py::test_read",
};
const GO = {
  toolchain: go,
  suite: "-skip=Exchange|Outbox|Secure",
  write: "-run=ExchangeWrite",
  read: "-run=ExchangeRead",
};
const JAVA = {
  toolchain: java,
  suite: "!ExchangeTest,!OutboxTest,!SecureTest",
  write: "ExchangeTest#write",
  read: "ExchangeTest#read",
};

const CLIENTS = [
  { ...PYTHON, name: "Python over gRPC", protocol: "gRPC", env: { GOOGLE_CLOUD_DISABLE_GRPC: undefined } },
  { ...PYTHON, name: "Python over HTTP", protocol: "HTTP+protobuf", env: { GOOGLE_CLOUD_DISABLE_GRPC: "true" } },
  { ...GO, name: "Go over gRPC", protocol: "gRPC" },
  { ...JAVA, name: "Java over HTTP", protocol: "HTTP+protobuf", env: { USE_GRPC: undefined } },
  { ...JAVA, name: "Java over gRPC", protocol: "gRPC", env: { USE_GRPC: "true" } },
];
const NDB = { toolchain: python, name: "Python NDB", suite: "test_ndb.py" };

const SERVERS = [
  { title: "with the defaults (pessimistic, on disk)", mode: "pessimistic", flags: [] },
  {
    title: "optimistic, in memory, with sequential ids",
    mode: "optimistic",
    flags: ["--concurrency-mode=optimistic", "--store=memory", "--auto-id-policy=sequential"],
  },
];

describe.for(SERVERS.map((server) => [server.title, server]))("%s", ([, { mode, flags }]) => {
  for (const client of [...CLIENTS, NDB]) {
    test(client.name, async () => {
      await runTests(client, client.suite, await serve(flags), { CONCURRENCY_MODE: mode });
    });
  }
});

test("each client speaks the protocol it claims to, and reads what all the others wrote", async () => {
  const hostPort = await serve([]);
  for (const client of CLIENTS) {
    const wiretap = await startWiretap(hostPort);
    onTestFinished(wiretap.close);
    await runTests(client, client.write, wiretap.hostPort, { WRITER: client.name });
    expect([...wiretap.protocols], client.name).toEqual([client.protocol]);
  }
  const WRITERS = CLIENTS.map((client) => client.name).join(",");
  for (const client of CLIENTS) await runTests(client, client.read, hostPort, { WRITERS });
});
