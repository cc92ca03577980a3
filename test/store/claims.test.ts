import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ClaimQueue } from "../../src/store/shared/claim-queue.js";
import { claimsOf } from "../../src/store/shared/claims.js";

const names = fc.array(fc.constantFrom("a", "b", "c", "d"), { maxLength: 2 });
const rows = names.map((keys) => keys.map((key) => ({ table: "t", key })));
const anyClaims = fc.option(fc.record({ rows, shares: names, excludes: names }).map(claimsOf), { nil: undefined });

const meet = (a, b) => a.some((name) => b.includes(name));
const conflict = (a, b) =>
  !a || !b || meet(a.rows, b.rows) || meet(a.excludes, [...b.shares, ...b.excludes]) || meet(a.shares, b.excludes);

const anyTasks = fc.array(fc.tuple(anyClaims, fc.nat()), { maxLength: 12 });
const SEEDED = { seed: 1, numRuns: 200 };

/** Those that conflict with no task before them. */
const freeOf = (open) =>
  open.filter((task, i) => !open.slice(0, i).some(({ claims }) => conflict(claims, task.claims)));

function queued(tasks) {
  const running = new Set();
  const queue = new ClaimQueue(({ item }) => running.add(item));
  const open = tasks.map(([claims], id) => ({ claims, id, entry: queue.join(claims, id) }));
  return { queue, running, open };
}

test("a task starts exactly when no earlier one that conflicts is unfinished", () =>
  fc.assert(
    fc.property(anyTasks, (tasks) => {
      const { queue, running, open } = queued(tasks);
      for (const [, choice] of tasks) {
        const free = freeOf(open);
        expect(running).toEqual(new Set(free.map(({ id }) => id)));
        const task = free[choice % free.length];
        running.delete(task.id);
        open.splice(open.indexOf(task), 1);
        queue.leave(task.entry, true);
      }
    }),
    SEEDED,
  ));

test("a recruit follows all that it conflicts with, and is not started again", () =>
  fc.assert(
    fc.property(anyTasks, (tasks) => {
      const { queue, running, open } = queued(tasks);
      const admit = (id) => tasks[id][1] % 4 !== 0;
      const leaders = freeOf(open).map(({ entry }) => entry);
      const group = queue.recruit(leaders, admit);
      const order = group.map(({ item }) => item);
      for (const [place, id] of order.entries()) {
        const rivals = open.slice(0, id).filter(({ claims }) => conflict(claims, open[id].claims));
        expect(order.slice(0, place)).toEqual(expect.arrayContaining(rivals.map((rival) => rival.id)));
      }
      const rest = open.filter(({ id }) => !order.includes(id));
      expect(freeOf(rest).filter(({ id }) => admit(id))).toEqual([]);
      running.clear();
      for (const entry of group) queue.leave(entry, true);
      expect(running).toEqual(new Set(freeOf(rest).map(({ id }) => id)));
    }),
    SEEDED,
  ));

test("a task's wait counts from when its queue last moved", async () => {
  const queue = new ClaimQueue(() => {});
  const [first, second, third] = [1, 2, 3].map((id) => queue.join(undefined, id));
  await setImmediate();
  const moved = performance.now();
  queue.leave(first, true);
  expect(second.since).toBeGreaterThanOrEqual(moved);
  await setImmediate();
  queue.leave(second, false);
  expect(third.since).toBe(second.since);
});
