// Real servers on one store, workloads whose calls go to them in turn, and a fault amid those.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { Bank, expectCleanCheck } from "../durability/bank.js";
import { connect, key, range, upsert } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { startKindred } from "../support/process.js";
import { findViolations, recordHistory } from "../transactions/history-checker.js";
import { insist, Witness } from "./witness.js";

const SEED = Number(process.env.KINDRED_FAULT_SEED ?? 1);
const JOBS = Number(process.env.KINDRED_FAULT_JOBS ?? 120);
/** A fault is a reason to abort, too. */
const WAIVED = ["whoever aborts has lost to a winner", "a read-only transaction never aborts"];

/** A `kindred start` that can be killed and started again on its port. */
async function serve(store) {
  const cwd = tempDir();
  const start = (...flags) => startKindred(["--store", store, "--no-require-indexes", ...flags], { cwd });
  let kindred = await start();
  onTestFinished(() => kindred.stop("SIGKILL"));
  const { hostPort } = kindred;
  const server = {
    hostPort,
    isUp: true,
    async kill() {
      await kindred.stop("SIGKILL");
      server.isUp = false;
    },
    async start() {
      kindred = await start("--host-port", hostPort);
      server.isUp = true;
    },
  };
  return server;
}

/** A client whose calls go in turn to the servers that are up, as behind a load balancer. */
function balance(servers) {
  const clients = servers.map(({ hostPort }) => connect(hostPort));
  let calls = 0;
  function next() {
    const up = clients.filter((_, i) => servers[i].isUp);
    return up[calls++ % up.length];
  }
  return Object.fromEntries(["call", "commit", "query"].map((name) => [name, (...args) => next()[name](...args)]));
}

/**
 * Calls `fault({ servers, served })` under load, and then checks everything. `served()` resolves once several more
 * transfers have been acknowledged.
 */
export async function survive(store, fault) {
  const servers = await Promise.all(range(2).map(() => serve(store)));
  const client = () => balance(servers);
  const [db, bank, witness] = [client(), new Bank(), new Witness()];
  await bank.open(db);

  let isOver = false;
  onTestFinished(() => void (isOver = true));
  let [lastTransfer, longestStall] = [Date.now(), 0];
  async function transfer(db) {
    while (!isOver) {
      try {
        await bank.transfer(db);
        longestStall = Math.max(longestStall, Date.now() - lastTransfer);
        lastTransfer = Date.now();
      } catch (error) {
        if (!["ABORTED", "UNAVAILABLE"].includes(error.status)) throw error;
        await sleep(50);
      }
    }
  }
  /** Transactions spend most of their time reading. This keeps a commit in flight for the fault to meet. */
  async function scribble(db, name) {
    for (let n = 0; !isOver; n++) {
      await db.commit([upsert(key("Note", name), { n })]).catch((error) => expect(error.status).toBe("ABORTED"));
    }
  }
  async function served() {
    for (const goal = bank.receipts.size + 8; bank.receipts.size < goal && !isOver;) await sleep(10);
  }
  async function disturb() {
    await served();
    await fault({ servers, served });
    await served();
    isOver = true;
  }

  const clients = range(4).map(() => witness.clientOn(client()));
  const [history] = await Promise.all([
    recordHistory(clients, { seed: SEED, jobs: JOBS }),
    disturb(),
    ...range(3).map(() => transfer(client())),
    ...[..."abc"].map((name) => scribble(witness.clientOn(client()), name)),
  ]);

  const violations = findViolations(history).filter(({ rule }) => !WAIVED.includes(rule));
  expect(violations.slice(0, 3)).toEqual([]);
  await insist(() => witness.audit(db));
  await insist(() => bank.audit(db));
  await expectCleanCheck(servers[0]);
  const { acknowledged, aborted, unanswered, appliedUnanswered } = witness;
  console.log(
    `${bank.receipts.size} transfers, with a longest stall of ${longestStall} ms. Of the other commits, ` +
      `${acknowledged.length} were acknowledged, ${aborted.length} aborted and ${unanswered.length} unanswered ` +
      `(${appliedUnanswered.length} of those applied).`,
  );
}

/** Kills each server in turn. The other has to go on by itself. */
export async function killEachServer({ servers, served }) {
  for (const server of servers) {
    await server.kill();
    await served();
    await server.start();
    await served();
  }
}
