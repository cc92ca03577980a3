// Writes that the system refuses. A limit on the size of the server's files stands in for a full or unwritable disk.
import { execFileSync, spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, from, key, refused, upsert } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { KINDRED, launch, READY } from "../support/process.js";
import { Bank, expectCleanCheck, serve } from "./bank.js";

const FAILURE = "cannot write to disk";
/** The store tries to recover once a second. */
const PAST_A_RECOVERY_MS = 1200;

const limitFiles = ({ child }, bytes) => execFileSync("prlimit", ["--pid", String(child.pid), `--fsize=${bytes}:`]);

/** Has transfers run into the limit. */
async function failAt(bytes) {
  const folder = tempDir();
  const bank = new Bank();
  const server = await serve(folder);
  await bank.open(server.db);
  for (const error of await bank.transferUntilFailure(server.db, 10, () => limitFiles(server, bytes))) {
    expect(error).toMatchObject({ status: "UNAVAILABLE", message: expect.stringContaining(FAILURE) });
  }
  return { folder, bank, server };
}

describe.skipIf(spawnSync("prlimit", ["--version"]).error).each([
  ["cut short", 100_003],
  ["refused outright", 0],
])("after a write is %s", (_, bytes) => {
  it.each(["SIGTERM", "SIGKILL"])(
    "reads go on, and after %s the store opens with all that it acknowledged",
    async (signal) => {
      const { folder, bank, server } = await failAt(bytes);
      await bank.audit(server.db);
      await server.stop(signal);
      const next = await serve(folder);
      await bank.transfer(next.db);
      await bank.audit(next.db);
      await expectCleanCheck(next);
    },
  );

  it("writes resume once they can, and survive a kill", async () => {
    const { folder, bank, server } = await failAt(bytes);
    limitFiles(server, "unlimited");
    await vi.waitFor(() => server.db.put(key("Probe", 1)), { timeout: 20_000, interval: 100 });
    await bank.transferUntilFailure(server.db, 20, () => server.stop("SIGKILL"));
    await server.exited;
    await bank.audit((await serve(folder)).db);
  });

  it("reads go on while attempts to recover fail", async () => {
    const { bank, server } = await failAt(bytes);
    limitFiles(server, 0);
    await sleep(PAST_A_RECOVERY_MS);
    await refused(server.db.put(key("Probe", 1)), FAILURE, "UNAVAILABLE");
    await bank.audit(server.db);
  });

  it("reads go on during a recovery", async () => {
    const { bank, server } = await failAt(bytes);
    limitFiles(server, "unlimited");
    let recovered = false;
    const probe = () => server.db.put(key("Probe", 1)).then(() => (recovered = true));
    const reader = async () => {
      while (!recovered) await bank.audit(server.db);
    };
    await Promise.all([vi.waitFor(probe, { timeout: 20_000, interval: 100 }), reader(), reader(), reader(), reader()]);
  });
});

const canTrace = spawnSync("strace", ["true"]).status === 0;

it.runIf(canTrace)("a commit whose fsync failed cannot slip past an open transaction", async () => {
  const folder = tempDir();
  // strace counts calls by thread, hence one thread. With -D the server is the child that gets our signal.
  const failOnce = ["-D", "-f", "-o", "/dev/null", "-e", "trace=fdatasync", "-e", "inject=fdatasync:error=EIO:when=20"];
  const start = [process.execPath, KINDRED, "start", "--host-port", "127.0.0.1:0", "--store", folder];
  const server = launch("strace", [...failOnce, ...start], { cwd: folder, env: { UV_THREADPOOL_SIZE: "1" } });
  onTestFinished(() => server.stop("SIGKILL"));
  const db = connect((await server.waitFor(READY))[1]);
  const fill = async () => {
    for (let id = 1; id <= 20; id++) await db.put(key("Jar", id));
  };
  await refused(fill(), FAILURE, "UNAVAILABLE");

  const transaction = await db.begin();
  const seen = await db.ids(from("Jar"), { readOptions: { transaction } });
  await vi.waitFor(() => db.put(key("Probe", 1)), { timeout: 20_000, interval: 100 });
  // The record had reached the log, and a commit that reports an error may still take effect.
  expect(await db.ids(from("Jar"))).toHaveLength(seen.length + 1);
  await refused(db.commit([upsert(key("Report", 1), { jars: seen.length })], transaction), "contention", "ABORTED");
});
