// Small updates of the table "t".
import { getOne } from "../../src/store/store.js";

export const rows =
  (...keys) =>
  () => ({ rows: keys.map((key) => ({ table: "t", key })) });

/** Gives the update's time. */
export function write(store, key, value, guards = rows(key)) {
  return store.update((batch) => (batch.put("t", key, value), batch.time), guards);
}

export function increment(store, key, guards) {
  return store.update(async (batch) => {
    const count = Number((await getOne(batch, "t", key)) ?? 0) + 1;
    batch.put("t", key, String(count));
    return { count, time: batch.time };
  }, guards);
}

/** Resolves once an update's work is running. The function that it gives lets the update commit, and gives its time. */
export function holdOpen(store, guards, work = () => {}) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  return new Promise((resolve, reject) => {
    const update = store.update(async (batch) => {
      work(batch);
      resolve(() => (release(), update));
      await released;
      return batch.time;
    }, guards);
    update.catch(reject);
  });
}
