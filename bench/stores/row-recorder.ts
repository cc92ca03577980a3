import type { Bytes } from "../../src/protocol/bytes.js";
import type { BufferedBatch } from "../../src/store/buffered-batch.js";
import { flatKey } from "../../src/store/shared/table-reader.js";
import type { Reader, Store } from "../../src/store/store.js";
import { expectSame } from "../model/expect.js";
import type { Bare } from "./bare.js";

/** One read or one commit, done again on a bare driver. */
export type Step = (bare: Bare) => Promise<void>;

/** Makes an embedded store note its row reads and writes, in the array that this gives. */
export function recordRows(store: Store): Step[] {
  const steps: Step[] = [];

  function recording<R extends Reader>(reader: R): R {
    const [get, scan] = [reader.get.bind(reader), reader.scan.bind(reader)];
    reader.get = async (table, keys, maxBytes) => {
      const values = await get(table, keys, maxBytes);
      const flat = keys.map((key) => flatKey({ table, key }));
      const found = values.filter((value) => value !== undefined).length;
      steps.push(async (bare) => expectSame("The number of rows", (await bare.get(flat)).length, found));
      return values;
    };
    reader.scan = async (table, { from, to }, limit, options) => {
      const rows = await scan(table, { from, to }, limit, options);
      const range = { from: flatKey({ table, key: from }), to: flatKey({ table, key: to }) };
      const reverse = options?.reverse ?? false;
      const { length } = rows;
      steps.push(async (bare) =>
        expectSame("The number of rows", (await bare.scan(range, limit, reverse)).length, length),
      );
      return rows;
    };
    return reader;
  }

  const [snapshot, update] = [store.snapshot.bind(store), store.update.bind(store)];
  store.snapshot = async (notBefore) => recording(await snapshot(notBefore));
  store.update = (work) =>
    update(async (batch) => {
      const result = await work(recording(batch));
      const writes = new Map<Bytes, Bytes | undefined>();
      for (const write of (batch as BufferedBatch).writes) writes.set(flatKey(write), write.value);
      if (writes.size > 0) steps.push((bare) => bare.write(writes));
      return result;
    });
  return steps;
}
