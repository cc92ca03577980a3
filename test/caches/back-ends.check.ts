import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:tls";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { cacheContract } from "../cache/contract.js";
import { selfSigned } from "../support/certificate.js";
import { launch } from "../support/process.js";
import { CACHE_KINDS, freePort, startCacheServer } from "./servers.js";
import { cacheAt, cacheServer, PATIENT } from "./support.js";

const unavailable = (words) => ({ status: "UNAVAILABLE", message: expect.stringMatching(words) });

const USED = { status: 0, stdout: "[ 'done' ] [ 'v' ]\n", stderr: "" };

/** The process never closes its cache. */
function useInNewProcess(url, env = {}) {
  const program = `import { openCache } from "./src/cache/open-cache.ts";
    const cache = await openCache("${url}", { timeoutSeconds: 10 });
    console.log(await cache.write([{ key: "k", value: "v" }]), await cache.get(["k"]));`;
  return launch(process.execPath, ["--import=tsx", "--input-type=module", "-e", program], { env }).exited;
}

describe.each(CACHE_KINDS)("%s", (kind) => {
  describe("the contract", () => {
    let server;
    beforeAll(async () => void (server = await startCacheServer(kind)));
    afterAll(() => server.stop());
    cacheContract(
      () => cacheAt(server.url),
      (read, expected) => expect.poll(read, PATIENT).toEqual(expected),
    );
  });

  test("calls fail while the server is away, are not made later, and the first one after its return works", async () => {
    const server = await cacheServer(kind);
    const cache = await cacheAt(server.url);
    await cache.get(["k"]);
    await server.kill();
    for (const key of ["a", "b", "c"]) {
      await expect(cache.write([{ key, value: "v" }])).rejects.toMatchObject(unavailable(server.url));
    }
    await server.start();
    expect(await cache.get(["a", "b", "c"])).toEqual([null, null, null]);
  });

  test("a server that hangs fails every waiting call, and no reply is later taken for another's", async () => {
    const server = await cacheServer(kind);
    const cache = await cacheAt(server.url, { timeoutSeconds: 0.3 });
    const keys = ["a", "b", "c"];
    await (await cacheAt(server.url)).write(keys.map((key) => ({ key, value: key })));
    await expect.poll(() => cache.get(["a"]), PATIENT).toEqual(["a"]);
    server.freeze();
    const calls = await Promise.allSettled(keys.map((key) => cache.get([key])));
    expect(calls).toMatchObject(keys.map(() => ({ reason: unavailable("no answer in 300 ms") })));
    await expect(cache.get(["a"])).rejects.toMatchObject(unavailable("no answer"));
    server.thaw();
    await expect.poll(() => cache.get(["c"]), PATIENT).toEqual(["c"]);
  });

  test("thousands of calls at once each get their own answer", async () => {
    const cache = await cacheAt((await cacheServer(kind)).url);
    const keys = Array.from({ length: 5000 }, (_, i) => `${i}`);
    await Promise.all(keys.map((key) => cache.write([{ key, value: key }])));
    expect((await Promise.all(keys.map((key) => cache.get([key])))).flat()).toEqual(keys);
  });

  test("an open cache keeps the process alive for its calls, and no longer", async () => {
    expect(await useInNewProcess((await cacheServer(kind)).url)).toMatchObject(USED);
  });

  test("a closed cache refuses calls", async () => {
    const cache = await cacheAt((await cacheServer(kind)).url);
    const connecting = cache.get(["k"]);
    await cache.close();
    await expect(connecting).rejects.toMatchObject(unavailable("closed"));
    await expect(cache.get(["k"])).rejects.toMatchObject(unavailable("closed"));
  });
});

test("memcached refuses a value past its limit, and takes the rest of the batch", async () => {
  const cache = await cacheAt((await cacheServer("memcached")).url);
  const value = "get x\r\n".repeat(200_000);
  await cache.write([{ key: "swapped", value: "lock" }]);
  const writes = [
    { key: "set", value },
    { key: "swapped", value, expected: "lock" },
    { key: "small", value: "v" },
  ];
  expect(await cache.write(writes)).toEqual(["too large", "too large", "done"]);
  expect(await cache.get(["set", "swapped", "small"])).toEqual([null, "lock", "v"]);
});

describe("redis", () => {
  const entries = { NDB30entity: "\nold", NDB30read: "0-lock", NDB30written: "00.lock", "session:1": "theirs" };
  const purged = [null, null, "00.lock", "theirs"];
  const fill = (cache) => cache.write(Object.entries(entries).map(([key, value]) => ({ key, value })));

  test.each([
    ["a snapshot", []],
    ["its log", ["--appendonly", "yes", "--appendfsync", "always"]],
  ])("what it restores from %s is purged once, but for writers' locks and other programs' keys", async (_, flags) => {
    const server = await cacheServer("redis", flags);
    const cache = await cacheAt(server.url);
    const many = Array.from({ length: 5000 }, (_, i) => ({ key: `${i}`, value: "old" }));
    for (let restart = 0; restart < 2; restart++) {
      await fill(cache);
      await cache.area("app").write(many);
      await server.say("SAVE");
      await server.kill();
      await server.start();
      expect(await server.say("DBSIZE")).toMatch(/^:500\d/);
      expect(await cache.get(Object.keys(entries))).toEqual(purged);
      expect(await cache.area("app").usage()).toEqual({ items: 0, bytes: 0 });
    }
    await fill(cache);
    expect(await (await cacheAt(server.url)).get(Object.keys(entries))).toEqual(Object.values(entries));
  });

  test("a replica is refused, and purged when it is promoted", async () => {
    const primary = await cacheServer("redis", ["--repl-diskless-sync-delay", "0"]);
    const replica = await cacheServer("redis", ["--replicaof", "127.0.0.1", String(primary.port)]);
    await expect.poll(() => replica.say("INFO replication"), PATIENT).toContain("master_link_status:up");
    await fill(await cacheAt(primary.url));
    await expect.poll(() => replica.say("EXISTS NDB30entity"), PATIENT).toBe(":1\r\n");
    const cache = await cacheAt(replica.url);
    await expect(cache.get(["k"])).rejects.toMatchObject(unavailable("replica"));
    await replica.say("REPLICAOF NO ONE");
    expect(await cache.get(Object.keys(entries))).toEqual(purged);
  });

  test("a password and a database are used, and the password is in no message", async () => {
    const { port } = await cacheServer("redis", ["--requirepass", "p@ss/word"]);
    const at = (password, database) => cacheAt(`valkey://:${password}@127.0.0.1:${port}/${database}`);
    await (await at("p%40ss%2Fword", 3)).write([{ key: "k", value: "v" }]);
    expect(await (await at("p%40ss%2Fword", 3)).get(["k"])).toEqual(["v"]);
    expect(await (await at("p%40ss%2Fword", 0)).get(["k"])).toEqual([null]);
    const error = await (await at("hunter2", 0)).get(["k"]).catch((error) => error);
    expect(error).toMatchObject(unavailable("WRONGPASS"));
    expect(error.stack).not.toContain("hunter2");
  });

  test("over TLS, only a trusted certificate will do", async () => {
    const { tlsCert, tlsKey } = selfSigned();
    const port = await freePort();
    const files = ["--tls-cert-file", tlsCert, "--tls-key-file", tlsKey, "--tls-auth-clients", "no"];
    await cacheServer("redis", ["--tls-port", String(port), ...files]);
    const url = `rediss://localhost:${port}`;
    await expect((await cacheAt(url)).get(["k"])).rejects.toMatchObject(unavailable("certificate"));
    expect(await useInNewProcess(url, { NODE_EXTRA_CA_CERTS: tlsCert })).toMatchObject(USED);
  });

  test("over TLS, the server is told the name by which it was called", async () => {
    const { tlsCert, tlsKey } = selfSigned();
    const names = [];
    const SNICallback = (name, done) => done(null, void names.push(name));
    const server = createServer({ cert: readFileSync(tlsCert), key: readFileSync(tlsKey), SNICallback });
    onTestFinished(() => void server.close());
    await once(server.listen(0, "localhost"), "listening");
    const cache = await cacheAt(`rediss://localhost:${server.address().port}`);
    await expect(cache.get(["k"])).rejects.toMatchObject(unavailable("certificate"));
    expect(names).toEqual(["localhost"]);
  });

  test("a full server has no room, and can still be read", async () => {
    const server = await cacheServer("redis");
    const cache = await cacheAt(server.url);
    await cache.write([{ key: "k", value: "v" }]);
    await server.say("CONFIG SET maxmemory 1");
    expect(await cache.write([{ key: "k", value: "w", ttlSeconds: 5 }])).toEqual(["too large"]);
    expect(await cache.get(["k"])).toEqual(["v"]);
  });
});
