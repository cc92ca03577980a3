import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { simulate } from "./simulation.js";

const SEEDS = Number(process.env.KINDRED_CACHE_SEEDS ?? 600);
const LOSING_LOCKS = { losesLocks: true, countsFrom: "release" };

beforeAll(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] }));
afterAll(() => void vi.useRealTimers());

test.each([
  ["no read is older than the last commit, whatever fails", {}],
  [
    "if locks are evicted too, no read is older than the last finished write, or its own process's last commit",
    LOSING_LOCKS,
  ],
])(
  "%s",
  async (_, conditions) => {
    const total = { hits: 0, commits: 0 };
    for (let seed = 1; seed <= SEEDS; seed++) {
      const { stale, hits, commits } = await simulate(seed, conditions);
      expect(stale, `seed ${seed}`).toBe(0);
      total.hits += hits;
      total.commits += commits;
    }
    expect(total.hits).toBeGreaterThan(SEEDS);
    expect(total.commits).toBeGreaterThan(SEEDS);
  },
  600_000,
);

const isReadLock = (value) => value?.startsWith("0-");
const isWriteLock = (value) => value?.startsWith("00");
const isEntity = (value) => value?.startsWith("v");
const locks = ({ value, expected }) => isWriteLock(value) && (!isWriteLock(expected) || value.length > expected.length);

/** Conditions in which each write is changed on its way to the cache. */
const rewriting = (change) => ({
  sabotage: (slots) => ({
    ...slots,
    write: (writes) => slots.write(writes.map((write) => ({ ...write, ...change(write) }))),
  }),
});

test.each([
  [
    "readers' locks are all alike",
    rewriting(({ value, expected }) =>
      isReadLock(value) ? { value: "0-" } : isEntity(value) && isReadLock(expected) && { expected: "0-" },
    ),
  ],
  ["a reader locks by a plain set", rewriting(({ value }) => isReadLock(value) && { expected: undefined })],
  ["a reader stores by a plain set", rewriting(({ value }) => isEntity(value) && { expected: undefined })],
  ["a writer locks by a plain set", rewriting((write) => locks(write) && { expected: undefined })],
  ["a writer drops the others' tokens", rewriting((write) => locks(write) && { value: `00${write.value.slice(-37)}` })],
  [
    "a writer leaves a reader's lock in place",
    rewriting((write) => locks(write) && isReadLock(write.expected) && { value: write.expected }),
  ],
  [
    "the first writer to finish frees the slot",
    rewriting((write) => isWriteLock(write.expected) && !locks(write) && { value: "" }),
  ],
  [
    "a writer goes on although it could not lock",
    {
      sabotage: (slots) => ({ ...slots, write: (writes) => slots.write(writes).catch(() => writes.map(() => "done")) }),
    },
  ],
  ["a writer unlocks while its commit is in doubt", { releasesInDoubt: true }],
  ["a lock ends before its commit", { losesLocks: true }],
  [
    "a writer whose lock was lost leaves the slot alone",
    {
      ...LOSING_LOCKS,
      ...rewriting(({ value, expected }) => value === "" && !isWriteLock(expected) && { value: expected }),
    },
  ],
])("the simulation finds a stale read if %s", async (_, conditions) => {
  let seed = 1;
  while (seed <= 2000 && (await simulate(seed, conditions)).stale === 0) seed++;
  expect(seed).toBeLessThanOrEqual(2000);
});
