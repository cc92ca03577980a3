import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { EntityCache } from "../../src/cache/entity-cache.js";
import { MemoryCache } from "../../src/cache/memory.js";
import { isOutcomeUnknown } from "../../src/protocol/status.js";

const UUID = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Two processes on one cache and one datastore. The first one's link to the cache can be cut. */
function setUp(options = {}) {
  const clock = () => Date.now() * 1000;
  const memory = new MemoryCache(20_000, clock);
  const link = { state: "up", calls: 0 };
  const via = (method) => async (argument) => {
    link.calls++;
    if (link.state === "hung") await new Promise((resolve) => setTimeout(resolve, 1000));
    if (link.state === "failing" && method === "get") return memory.get(argument);
    if (link.state === "failing") await memory.write(argument).then(() => (link.state = "down"));
    if (link.state !== "up") throw new Error("The cache is away.");
    return memory[method](argument);
  };
  const stored = { a: "\na1", b: "\nb1" };
  const loads = [];
  const lines = [];
  const start = (slots) => {
    const cache = new EntityCache(slots, { clock, log: (line) => lines.push(line), ...options });
    const load = (keys) => async (positions) => (loads.push(positions), positions.map((i) => stored[keys[i]]));
    return { lock: (...keys) => cache.lock(keys), read: (...keys) => cache.read(keys, load(keys)) };
  };
  const slot = async (key) => (await memory.get([`NDB30${key}`]))[0];
  const evict = (key) => memory.write([{ key: `NDB30${key}`, value: null }]);
  return {
    ours: start({ get: via("get"), write: via("write") }),
    theirs: start(memory),
    link,
    stored,
    loads,
    lines,
    slot,
    evict,
  };
}

test("only what the cache lacks is loaded, and absence is not cached", async () => {
  const { ours, theirs, stored, loads } = setUp();
  await theirs.read("b");
  expect(await ours.read("a", "b", "c", "a")).toEqual(["\na1", "\nb1", undefined, "\na1"]);
  stored.c = "\nc1";
  expect(await ours.read("a", "b", "c")).toEqual(["\na1", "\nb1", "\nc1"]);
  await ours.read("a", "b");
  expect(loads).toEqual([[0], [0, 2, 3], [2]]);
});

test("slots have Cloud NDB's forms", async () => {
  const { ours, theirs, slot } = setUp();
  await ours.read("a", "absent");
  expect([await slot("a"), await slot("absent")]).toEqual(["\na1", expect.stringMatching(`^0-${UUID}$`)]);
  const [first, second] = [await ours.lock("a", "a"), await theirs.lock("a")];
  expect(await slot("a")).toMatch(new RegExp(`^00(\\.${UUID}){2}$`));
  await first.release();
  await first.release();
  expect(await slot("a")).toMatch(new RegExp(`^00\\.${UUID}$`));
  await second.release();
  expect(await slot("a")).toBe("");
});

test("a write that takes no lock is seen once the entity expires", async () => {
  const { ours, stored } = setUp({ ttlSeconds: 5 });
  await ours.read("a");
  stored.a = "\na2";
  vi.advanceTimersByTime(4999);
  expect(await ours.read("a")).toEqual(["\na1"]);
  vi.advanceTimersByTime(1);
  expect(await ours.read("a")).toEqual(["\na2"]);
});

test.each([0, -1, NaN, "60"])("ttlSeconds %o is refused", (ttlSeconds) => {
  expect(() => setUp({ ttlSeconds })).toThrow("ttlSeconds");
});

test("an entity that is too large is read from the datastore, and offered to the cache only once", async () => {
  const { ours, stored, link, lines } = setUp();
  stored.a = "\n".repeat(30_000);
  expect(await ours.read("a")).toEqual([stored.a]);
  link.calls = 0;
  expect(await ours.read("a")).toEqual([stored.a]);
  expect([link.calls, lines]).toEqual([1, []]);
});

test("a hundred writers of one key take one swap", async () => {
  const { ours, link, slot } = setUp();
  const held = await Promise.all(Array.from({ length: 100 }, () => ours.lock("a")));
  await Promise.all(held.map((locks) => locks.release()));
  expect([link.calls, await slot("a")]).toEqual([4, ""]);
});

test("in an outage one read waits, the others do not, writes are refused, and the log says so once", async () => {
  const { ours, link, lines, loads } = setUp();
  link.state = "hung";
  const first = ours.read("a");
  await vi.advanceTimersByTimeAsync(1000);
  expect(await first).toEqual(["\na1"]);
  for (let i = 0; i < 10; i++) expect(await ours.read("a")).toEqual(["\na1"]);
  expect(link.calls).toBe(2);

  const refused = ours.lock("a").catch((error) => error);
  await vi.advanceTimersByTimeAsync(1000);
  expect(await refused).toMatchObject({
    status: "UNAVAILABLE",
    message: expect.stringContaining("The cache is away."),
  });
  expect(isOutcomeUnknown(await refused)).toBe(false);

  // One read finds the cache back, and the next fills it.
  link.state = "up";
  await ours.read("a");
  await vi.advanceTimersByTimeAsync(0);
  await ours.read("a");
  loads.length = 0;
  await ours.read("a");
  expect(loads).toEqual([]);
  expect(lines).toEqual([expect.stringContaining("The cache is away."), "The cache works again."]);
});

test("a writer that lost its lock and could not release reads its own write, and clears the slot when it can", async () => {
  const { ours, theirs, link, stored, evict } = setUp();
  const locks = await ours.lock("a");
  await evict("a");
  await theirs.read("a");
  stored.a = "\na2";
  link.state = "down";
  await locks.release();
  await vi.advanceTimersByTimeAsync(5000);
  link.state = "up";
  await (await ours.lock("b")).release();
  expect(await ours.read("a")).toEqual(["\na2"]);
  await vi.advanceTimersByTimeAsync(1000);
  expect(await theirs.read("a")).toEqual(["\na2"]);
});

test("a lock that was refused, but taken all the same, is removed when the cache is back", async () => {
  const { ours, link, slot } = setUp();
  link.state = "failing";
  await expect(ours.lock("a")).rejects.toThrow("could not be locked");
  await vi.advanceTimersByTimeAsync(3000);
  expect(await slot("a")).toMatch(/^00/);
  link.state = "up";
  await vi.advanceTimersByTimeAsync(1000);
  expect(await slot("a")).toBe("");
});

test("a lock that is never released outlasts the commit's deadline, and then clears its slot", async () => {
  const { ours, theirs, stored, slot, evict } = setUp();
  const { deadline } = await ours.lock("a");
  await vi.advanceTimersByTimeAsync(deadline - performance.now() + 30_000);
  expect(await slot("a")).toMatch(/^00/);
  await evict("a");
  await theirs.read("a");
  stored.a = "\na2";
  await vi.advanceTimersByTimeAsync(2000);
  expect(await theirs.read("a")).toEqual(["\na2"]);
});

test("the token of a writer that died does not lock a busy key for ever", async () => {
  const { ours, theirs, slot } = setUp();
  await theirs.lock("a");
  vi.clearAllTimers();
  for (let minutes = 0; minutes < 11; minutes++) {
    await vi.advanceTimersByTimeAsync(60_000);
    await (await ours.lock("a")).release();
    if (minutes < 8) expect(await slot("a")).toMatch(/^00/);
  }
  expect(await slot("a")).toBe("");
});
