import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { Partition } from "../../src/data/partition.js";
import { rootPath } from "../../src/data/path.js";
import { recordChanges } from "../../src/engine/history.js";
import { isHeld, Retention } from "../../src/engine/retention.js";
import { openStore } from "../../src/store/open-store.js";
import { withSnapshot } from "../../src/store/store.js";
import { STORES } from "../support/db.js";
import { tempDir } from "../support/files.js";

test.each(STORES)("history that has aged leaves the %s store, once no transaction needs it", async (name) => {
  const store = await openStore(name === "disk" ? tempDir() : name);
  let oldestNeeded = store.now();
  const retention = new Retention(store, { seconds: 0.05, bytes: 1e9 }, () => oldestNeeded, expect.unreachable);
  onTestFinished(() => retention.close().then(() => store.close()));
  const before = oldestNeeded;
  const state = () =>
    withSnapshot(store, async (snapshot) => [await isHeld(snapshot, before), await snapshot.nextTable("0")]);

  const changes = [{ path: rootPath("Task", 1), earlier: "a record" }];
  retention.add(await store.update((batch) => recordChanges(batch, new Partition("demo", "", ""), "Task", changes)));
  await sleep(400);
  expect(await state()).toEqual([true, expect.any(String)]);

  oldestNeeded = Infinity;
  await vi.waitFor(async () => expect(await state()).toEqual([false, undefined]), 10_000);
});
