// Checks that a server is strictly serializable. `recordHistory` has clients run random jobs at once, and notes what
// each attempt saw and wrote. `findViolations` replays the commits in the order of their times against the model.
//
// The seed fixes the jobs but not how they interleave. Both functions need only clients, so any server will do.
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { answer, apply, arbitraries, ask, boxOf, matches, microsOf, mutationsOf, stamped, timeOf } from "./model.js";

/** `jobs` is a count. The database must start empty. Gives the attempts, among them a last read of everything. */
export async function recordHistory(clients, { seed, jobs, classic = false, boxes = 4, items = 4 }) {
  const { read, writes } = arbitraries({ boxes, items, classic });
  const reads = fc.array(read, { minLength: 1, maxLength: 3 });
  const job = (weight, type, fields) => ({ weight, arbitrary: fc.record({ type: fc.constant(type), ...fields }) });
  const anyJob = fc.oneof(
    job(8, "readWrite", { reads, writes, lazy: fc.boolean() }),
    job(1, "readWrite", { reads }),
    job(1, "readWrite", { writes }),
    job(2, "readOnly", { reads, lazy: fc.boolean() }),
    job(1, "singleUse", { writes }),
    job(2, "outside", { writes }),
    job(1, "outside", { reads: read.map((one) => [one]) }),
  );
  const queue = fc.sample(anyJob, { seed, numRuns: jobs, unbiased: true });
  const history = [];
  /** Orders the starts and ends of attempts. */
  let ticks = 0;

  async function runJob(db, job) {
    for (let previous, committed = false; !committed;) {
      const writes = stamped(job.writes ?? [], ++ticks);
      const attempt = { type: job.type, start: ticks, asked: [], reads: [], writes };
      try {
        await carryOut(db, job, attempt, previous);
        committed = true;
      } catch (error) {
        if (error.status !== "ABORTED") throw error;
        previous = attempt.transaction ?? previous;
        if (attempt.transaction) await db.call("rollback", { transaction: previous });
      }
      history.push({ ...attempt, committed, end: ++ticks });
    }
  }

  await Promise.all(
    clients.map(async (db) => {
      while (queue.length > 0) await runJob(db, queue.shift());
    }),
  );
  const everything = Array.from({ length: boxes }, (_, i) => ({ box: i + 1 }));
  await runJob(clients[0], { type: "readOnly", reads: everything });
  return history;
}

/** Fills in the attempt as it goes, so that an aborted one keeps its reads. */
async function carryOut(db, { type, reads = [], lazy }, attempt, previousTransaction) {
  const hasId = type === "readWrite" || type === "readOnly";
  const options = type === "readOnly" ? { readOnly: {} } : { readWrite: { previousTransaction } };
  if (hasId && !lazy) attempt.transaction = await db.begin(options);
  for (const read of reads) {
    const selector = attempt.transaction ? { transaction: attempt.transaction } : { newTransaction: options };
    attempt.asked.push(read);
    const { result, readTime, transaction } = await ask(db, read, hasId ? selector : undefined);
    attempt.transaction ??= transaction;
    attempt.reads.push({ read, result });
    attempt.time = microsOf(readTime);
  }
  const mutations = mutationsOf(attempt.writes);
  if (type === "outside") {
    if (mutations.length > 0) attempt.time = timeOf(await db.commit(mutations));
  } else {
    const selector = hasId ? { transaction: attempt.transaction } : { singleUseTransaction: options };
    attempt.time = microsOf((await db.call("commit", { ...selector, mutations })).commitTime);
  }
}

/** Gives each broken rule with the attempt that shows it. With `classic`, conflicts are by entity group. */
export function findViolations(history, { classic = false } = {}) {
  const commits = history.filter(isWriter).sort((a, b) => a.time - b.time);
  const states = [new Map()];
  for (const { writes } of commits) states.push(apply(states.at(-1), writes));
  const stateAt = (time) => states[commits.findLastIndex((commit) => commit.time <= time) + 1];

  /** Whether a commit changed anything that the attempt wrote or asked for. A read can abort before its answer. */
  const disturbs = (commit, { asked, writes }) =>
    commit.writes.some(({ path, properties }) => {
      const before = stateAt(commit.time - 1).get(path);
      const isRead = (read) =>
        classic
          ? (read.paths?.map(boxOf) ?? [read.box]).includes(boxOf(path))
          : matches(read, path, before) || matches(read, path, properties);
      return asked.some(isRead) || writes.some((write) => write.path === path);
    });

  const violations = [];
  for (const attempt of history) {
    const { type, start, end, time, reads, committed } = attempt;
    const violate = (rule, details = {}) => violations.push({ rule, ...details, attempt });
    // A writer must have read the state just before its commit. Any other attempt, aborted too, that of one moment.
    for (const { read, result } of reads) {
      const expected = answer(stateAt(isWriter(attempt) ? time - 1 : time), read);
      if (!isDeepStrictEqual(result, expected)) violate("reads are serializable", { read, result, expected });
    }
    if (isWriter(attempt) && commits.some((other) => other !== attempt && other.time === time)) {
      violate("commits have times of their own");
    }
    if (commits.some((other) => other.end < start && other.time > time)) violate("acknowledged commits come first");
    if (committed) continue;
    if (type === "readOnly") violate("a read-only transaction never aborts");
    if (!commits.some((other) => other.end > start && other.start < end && disturbs(other, attempt))) {
      violate("whoever aborts has lost to a winner");
    }
  }
  return violations;
}

const isWriter = ({ committed, writes }) => committed && writes.length > 0;
