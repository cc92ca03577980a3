import { expect, test } from "vitest";
import { openCache } from "../../src/cache/open-cache.js";
import { cacheContract } from "./contract.js";

let now = 0;
const shared = openCache("memory", { clock: () => now });
cacheContract(
  () => shared,
  async (read, expected) => {
    now += 999_999;
    expect(await read()).not.toEqual(expected);
    now += 1;
    expect(await read()).toEqual(expected);
  },
);

test("it stays within its bytes by dropping what was used longest ago", async () => {
  const area = (await openCache("memory", { maxBytes: 100_000 })).area("a");
  for (let i = 0; i < 50; i++) {
    await area.write([{ key: `${i}`, value: "x".repeat(10_000) }]);
    await area.get(["0"]);
  }
  expect(await area.usage()).toEqual({ items: 9, bytes: 90_000 });
  expect((await area.get(["0", "1", "49"])).map(Boolean)).toEqual([true, false, true]);
  expect(await area.write([{ key: "big", value: "x".repeat(100_000) }])).toEqual(["too large"]);
});

test.each([
  ["", /must be memory, or one server/],
  ["localhost:6379", /must be memory, or one server/],
  ["http://127.0.0.1", /must be memory, or one server/],
  ["memcached://a,b", /one server/],
  ["memcached://a:1,b:2", /one server/],
  ["redis://:hunter2/x@127.0.0.1:9", /must be memory/],
  ["redis://:hunter2%@127.0.0.1:9", /percent-encoded/],
  ["redis://:hunter2@127.0.0.1:9/cache", /DATABASE/],
  ["memcached://hunter2:1#@127.0.0.1:9", /no password/],
  ["memcached://me:hunter2@127.0.0.1:9", /no password/],
])("the location %j is refused, without its password", async (location, message) => {
  const error = await openCache(location).catch((error) => error);
  expect(error).toMatchObject({ name: "SetupError", message: expect.stringMatching(message) });
  expect(error.message).not.toContain("hunter2");
});

test.each([{ maxBytes: 10 }, { maxBytes: NaN }, { timeoutSeconds: 0 }, { timeoutSeconds: 1000 }])(
  "the options %o are refused",
  (options) => expect(openCache("memory", options)).rejects.toThrow(Object.keys(options)[0]),
);
