// Processes that read and write two entities through one cache. A seed decides the order of every step of every call, and
// which of them fail. An entity is its version, so a stale read is a number that is too small. Needs a fake `setTimeout`.
import { setImmediate } from "node:timers/promises";
import { vi } from "vitest";
import { Random } from "../../bench/model/random.js";
import { EntityCache } from "../../src/cache/entity-cache.js";
import { MemoryCache } from "../../src/cache/memory.js";

const KEYS = ["a", "b"];
const PROCESSES = 3;
const OPERATIONS = 6;

export interface Conditions {
  /** Whether the cache loses writers' locks too. It always loses other values. */
  losesLocks?: boolean;
  /** Whether a write counts from its commit, or only once its writer has cleared the slot. */
  countsFrom?: "commit" | "release";
  /** Stands between each process and the cache, to break a rule. */
  sabotage?: (slots) => unknown;
  releasesInDoubt?: boolean;
}

export async function simulate(seed, conditions: Conditions = {}) {
  const { losesLocks, countsFrom = "commit", sabotage = (slots) => slots, releasesInDoubt } = conditions;
  const random = new Random(seed);
  const chance = (percent) => random.below(100) < percent;
  const memory = new MemoryCache();
  const stored = { a: 0, b: 0 };
  const released = { a: 0, b: 0 };
  const tally = { stale: 0, hits: 0, commits: 0 };

  // Some steps are slow, which is what lets a whole write pass between two steps of a read.
  const steps = [];
  let now = 0;
  const turn = (slow = chance(15)) => new Promise((go) => steps.push({ go, due: now + random.below(slow ? 400 : 10) }));

  /** A call that may fail before it is carried out, after it, or while it is still on its way. */
  async function remote(work, percent = 4) {
    const failure = chance(percent) && ["before", "after", "on its way"][random.below(3)];
    if (failure === "on its way") void turn(true).then(work);
    await turn();
    const result = !failure || failure === "after" ? await work() : undefined;
    await turn();
    if (failure) throw new Error("No answer.");
    return result;
  }

  async function runProcess() {
    const own = { a: 0, b: 0 };
    let failures = 0;
    const counted = (call) => call.catch((error) => (failures++, Promise.reject(error)));
    const cache = new EntityCache(
      sabotage({
        get: (keys) => counted(remote(() => memory.get(keys))),
        write: (writes) =>
          counted(Promise.all(writes.map((write) => remote(() => memory.write([write]))))).then((outcomes) =>
            outcomes.flat(),
          ),
      }),
    );

    async function read(keys) {
      const least = keys.map((key) => (countsFrom === "commit" ? stored[key] : Math.max(released[key], own[key])));
      tally.hits += keys.length;
      const entities = await cache.read(keys, async (positions) => {
        tally.hits -= positions.length;
        await turn();
        const versions = positions.map((i) => stored[keys[i]]);
        await turn();
        // Every fourth write is a delete.
        return versions.map((version) => (version % 4 === 3 ? undefined : `v${version}`));
      });
      tally.stale += entities.filter((entity, i) => entity && Number(entity.slice(1)) < least[i]).length;
    }

    async function write(keys) {
      const locks = await cache.lock(keys).catch(() => undefined);
      if (!locks) return;
      const versions = {};
      const commit = () => keys.forEach((key) => (own[key] = versions[key] = ++stored[key]));
      const known = await remote(commit, 15).then(
        () => true,
        () => false,
      );
      if (!known && !releasesInDoubt) return;
      tally.commits++;
      const before = failures;
      await locks.release();
      if (failures === before) for (const key in versions) released[key] = Math.max(released[key], versions[key]);
    }

    async function runRequests() {
      for (let i = 0; i < OPERATIONS; i++) {
        await turn();
        await (chance(25) ? write : read)(chance(30) ? KEYS : [KEYS[random.below(KEYS.length)]]);
      }
    }
    await Promise.all([runRequests(), runRequests()]);
  }

  async function evict(key) {
    const [value] = await memory.get([key]);
    if (losesLocks || !value?.startsWith("00")) await memory.write([{ key, value: null }]);
  }

  const finished = Promise.all(Array.from({ length: PROCESSES }, runProcess));
  for (await setImmediate(); steps.length > 0; await setImmediate()) {
    if (chance(3)) await evict(`NDB30${KEYS[random.below(KEYS.length)]}`);
    const { go, due } = steps.sort((x, y) => y.due - x.due).pop();
    // Time enough for releases to be tried again, and not for locks to expire.
    vi.advanceTimersByTime(5 * (due - now));
    now = due;
    go();
  }
  await finished;
  vi.clearAllTimers();
  return tally;
}
