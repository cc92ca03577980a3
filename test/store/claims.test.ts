import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { StatusError } from "../../src/protocol/status.js";
import { ClaimQueue, claimsOf } from "../../src/store/shared/claims.js";

const names = fc.array(fc.constantFrom("a", "b", "c", "d"), { maxLength: 2 });
const rows = names.map((keys) => keys.map((key) => ({ table: "t", key })));
const anyClaims = fc.option(fc.record({ rows, shares: names, excludes: names }).map(claimsOf), { nil: undefined });

const meet = (a, b) => a.some((name) => b.includes(name));
const conflict = (a, b) =>
  !a || !b || meet(a.rows, b.rows) || meet(a.excludes, [...b.shares, ...b.excludes]) || meet(a.shares, b.excludes);

test("a task runs exactly when no earlier one that conflicts is unfinished", () =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(anyClaims, fc.nat()), { maxLength: 12 }), async (tasks) => {
      const queue = new ClaimQueue();
      const running = new Map();
      let open = tasks.map(([claims], id) => ({ claims, id }));
      for (const { claims, id } of open) void queue.hold(claims, () => new Promise((end) => running.set(id, end)));
      for (const [, choice] of tasks) {
        await setImmediate();
        const free = open.filter((task, i) => !open.slice(0, i).some(({ claims }) => conflict(claims, task.claims)));
        expect(new Set(running.keys())).toEqual(new Set(free.map(({ id }) => id)));
        const { id } = free[choice % free.length];
        running.get(id)();
        running.delete(id);
        open = open.filter((task) => task.id !== id);
      }
    }),
    { seed: 1, numRuns: 200 },
  ));

test("a task's wait counts from when its queue last moved", async () => {
  const queue = new ClaimQueue();
  const times = [];
  const task = (error) => async (since) => {
    await setImmediate();
    times.push({ since, end: performance.now() });
    if (error) throw error;
  };
  const errors = [new Error("refused"), new StatusError("UNAVAILABLE", "away"), undefined, undefined];
  await Promise.allSettled(errors.map((error) => queue.hold(undefined, task(error))));
  expect(times[1].since).toBeGreaterThanOrEqual(times[0].end);
  expect(times[2].since).toBe(times[1].since);
  expect(times[3].since).toBeGreaterThanOrEqual(times[2].end);
});
