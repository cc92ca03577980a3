import type { Binary, Document } from "mongodb";
import { toBytes, type Bytes } from "../../protocol/bytes.js";
import type { Rows } from "../shared/backend.js";
import type { Range, Row, ScanOptions } from "../store.js";
import { ROWS } from "./schema.js";

/** A command holds 16 MiB. Keys take up to twice their length, and the last item may be a value of 8 MiB. */
const COMMAND_BYTES = 3 * 1024 * 1024;
/** Few enough for a busy database to answer in time. */
const COMMAND_ITEMS = 2000;
/** About as many of the largest entities as one reply holds. */
const LARGE_VALUES = 16;

interface Stored {
  readonly _id: Bytes;
  readonly v?: Binary;
}

export type Find = (command: Document, wantsMore: (found: Stored[]) => boolean) => Promise<Stored[]>;

const sizeOf = (found: readonly Stored[]): number => found.reduce((sum, { v }) => sum + (v?.length() ?? 0), 0);

/** Cuts `items` into as many as one command can take. */
export function* commandLoads<T>(items: Iterable<T>, bytesOf: (item: T) => number): Generator<T[]> {
  let load: T[] = [];
  let bytes = 0;
  for (const item of items) {
    load.push(item);
    bytes += bytesOf(item);
    if (bytes < COMMAND_BYTES && load.length < COMMAND_ITEMS) continue;
    yield load;
    [load, bytes] = [[], 0];
  }
  if (load.length > 0) yield load;
}

/** Reads rows with a `find` that sees one state. */
export class RowReader implements Rows {
  constructor(private readonly find: Find) {}

  async get(keys: readonly Bytes[], maxBytes: number): Promise<(Bytes | undefined)[]> {
    const values: (Bytes | undefined)[] = [];
    let room = maxBytes;
    const loads = [...commandLoads(keys, (key) => key.length)];
    for (let load; room >= 0 && (load = loads.shift());) {
      const isFew = load.length <= LARGE_VALUES;
      const filter = { _id: load.length === 1 ? load[0] : { $in: load } };
      const found = await this.find({ find: ROWS, filter }, (found) => isFew || sizeOf(found) <= room);
      if (!isFew && found.length < load.length && sizeOf(found) > room) {
        // Rows come in the order of their keys, so those that were wanted first may be among the rest.
        loads.unshift(load.slice(0, LARGE_VALUES), load.slice(LARGE_VALUES));
        continue;
      }
      const byKey = new Map(found.map(({ _id, v }) => [_id, toBytes(v!.value())]));
      for (const key of load) values.push(byKey.get(key));
      room -= sizeOf(found);
    }
    return values;
  }

  async scan({ from, to }: Range, limit: number, options: ScanOptions): Promise<Row[]> {
    const { reverse, keysOnly, maxBytes = Infinity } = options;
    const command = { find: ROWS, filter: { _id: { $gte: from, $lt: to } }, sort: { _id: reverse ? -1 : 1 }, limit };
    const found = await this.find(
      keysOnly ? { ...command, projection: { _id: 1 } } : command,
      (found) => sizeOf(found) <= maxBytes,
    );
    return found.map(({ _id, v }) => ({ key: _id, value: v ? toBytes(v.value()) : "" }));
  }
}
