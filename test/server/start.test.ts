import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { resolveAddress } from "../../src/server/address.js";
import { SetupError, startServer } from "../../src/server/index.js";
import { tempDir, tempFile } from "../support/files.js";
import { rawSocket } from "./clients.js";
import { start, upsert } from "./server.js";

const hasIpv6 = Object.values(networkInterfaces()).some((list) => list.some(({ address }) => address === "::1"));
const greeting = async (hostPort) => (await fetch(`http://${hostPort}/`)).text();

async function expectSetupError(options, message) {
  const error = await startServer(options).then(
    (server) => server.close(),
    (error) => error,
  );
  expect(error).toBeInstanceOf(SetupError);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain("\n");
}

async function occupy(host) {
  const other = createServer().listen(0, host);
  onTestFinished(() => void other.close());
  await once(other, "listening");
  return other.address().port;
}

test("by default each server has a free port of 127.0.0.1 and its own data in memory", async () => {
  const [first, second] = [await start(), await start()];
  expect(first.server.hostPort).toBe(`127.0.0.1:${first.server.port}`);
  await first.json("commit", upsert("a"));
  expect([await first.names(), await second.names()]).toEqual([["a"], []]);
});

test("env holds the variables of env-init, and names a project only if one is given", async () => {
  const { env, hostPort } = (await start({ project: "shop" })).server;
  expect(env).toEqual({
    DATASTORE_DATASET: "shop",
    DATASTORE_EMULATOR_HOST: hostPort,
    DATASTORE_EMULATOR_HOST_PATH: `${hostPort}/datastore`,
    DATASTORE_HOST: `http://${hostPort}`,
    DATASTORE_PROJECT_ID: "shop",
  });
  expect((await start()).server.env).not.toHaveProperty("DATASTORE_PROJECT_ID");
});

describe("addresses", () => {
  test.each(["localhost:0", ":0"])("%s is both loopback families on one port", async (hostPort) => {
    const { server } = await start({ hostPort });
    expect(server.hostPort).toBe(`localhost:${server.port}`);
    for (const host of hasIpv6 ? ["127.0.0.1", "[::1]"] : ["127.0.0.1"])
      expect(await greeting(`${host}:${server.port}`)).toBe("Ok\n");
  });

  test.runIf(hasIpv6)("an IPv6 address keeps its brackets", async () => {
    const { server } = await start({ hostPort: "[::1]:0" });
    expect(server.hostPort).toBe(`[::1]:${server.port}`);
    expect(await greeting(server.hostPort)).toBe("Ok\n");
  });

  test("a server on every interface reports an address that can be dialled", async () => {
    const { server } = await start({ hostPort: "0.0.0.0:0", tokenFile: tempFile("secret") });
    expect(server.hostPort).toBe(`127.0.0.1:${server.port}`);
    expect(await greeting(server.hostPort)).toBe("Ok\n");
  });

  test("a host alone means port 8081", async () => {
    expect(await resolveAddress("127.0.0.1")).toEqual({ host: "127.0.0.1", ips: ["127.0.0.1"], port: 8081 });
    expect(await resolveAddress("[::1]")).toEqual({ host: "::1", ips: ["::1"], port: 8081 });
  });

  test.each([
    "",
    ":",
    "8081",
    "localhost:",
    "localhost:65536",
    "localhost:-1",
    "::1:80",
    "[x]:80",
    "http://localhost:80",
    "a\nb",
  ])("%j is not one", (hostPort) => expectSetupError({ hostPort }, /is not an address\. Write HOST:PORT/));

  test.each(["0.0.0.0:0", "[::]:0", "192.0.2.1:0"])("%s needs tokens or allowAnonymous", (hostPort) =>
    expectSetupError({ hostPort }, /--token-file.*--allow-anonymous/),
  );

  test("one that this machine lacks is named", () =>
    expectSetupError(
      { hostPort: "[2001:db8::1]:0", allowAnonymous: true },
      /^2001:db8::1 is not an address of this machine/,
    ));
});

describe("a failed start leaves nothing behind", () => {
  test("a taken port, which also leaves the store untouched", async () => {
    const hostPort = `127.0.0.1:${await occupy("127.0.0.1")}`;
    const store = join(tempDir(), "data");
    await expectSetupError({ hostPort, store }, `${hostPort} is already in use`);
    expect(existsSync(store)).toBe(false);
  });

  test.runIf(hasIpv6)("a port that is taken in one family only", async () => {
    const port = await occupy("::1");
    await expectSetupError({ hostPort: `localhost:${port}` }, "already in use");
    await expect(rawSocket(port)).rejects.toThrow("ECONNREFUSED");
  });

  test("a store that is in use", async () => {
    const store = tempDir();
    await start({ store });
    const { server } = await start();
    await server.close();
    await expectSetupError({ store, hostPort: server.hostPort }, store);
    await expect(rawSocket(server.port)).rejects.toThrow("ECONNREFUSED");
  });

  test("a token file that cannot serve", async () => {
    await expectSetupError({ tokenFile: join(tempDir(), "missing") }, /^Cannot read --token-file .*ENOENT/);
    await expectSetupError({ tokenFile: "" }, /^Cannot read --token-file/);
    await expectSetupError({ tokenFile: tempFile("\n") }, /is empty/);
    await expectSetupError({ tokenFile: tempFile("# none yet\n") }, /holds no token/);
    await expectSetupError({ tokenFile: tempFile("good\ntwo words\n") }, /^Line 2 of --token-file/);
  });
});

test("close may be repeated, and disposing closes", async () => {
  const { server } = await start();
  await server[Symbol.asyncDispose]();
  await expect(rawSocket(server.port)).rejects.toThrow("ECONNREFUSED");
  await expect(Promise.all([server.close(), server.close(), server.closed])).resolves.toHaveLength(3);
});

test("after close the process ends by itself, though clients left their connections open", async () => {
  const program = `
    import { connect } from "node:http2";
    import { once } from "node:events";
    import { startServer } from "kindred-datastore/server";
    const server = await startServer({ hostPort: "localhost:0", store: process.argv[1] });
    await (await fetch(server.env.DATASTORE_HOST + "/v1/projects/demo:beginTransaction", { method: "POST" })).json();
    await once(connect(server.env.DATASTORE_HOST).request({ ":path": "/" }).resume(), "end");
    await server.close();
    console.log("closed");`;
  const args = ["--input-type=module", "-e", program, tempDir()];
  expect(await promisify(execFile)(process.execPath, args, { timeout: 30_000 })).toEqual({
    stdout: "closed\n",
    stderr: "",
  });
});

test("an option that is misspelt is refused", async () => {
  await expectSetupError({ requireIndex: true }, "no option requireIndex");
  await expectSetupError({ port: 0 }, "Call it hostPort");
});
