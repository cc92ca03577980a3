// How tables lie in LevelDB, which is part of the stored format. A row's key is its table's name, 0x00 and its own key,
// with each byte written as the UTF-8 of that code point: the order is the same, and strings cross into LevelDB much
// faster than Buffers. A value is stored after one byte of padding, since classic-level leaks memory on an empty one.
import type { ClassicLevel } from "classic-level";
import { toBuffer, type Bytes } from "../../protocol/bytes.js";
import { getEach } from "../get-each.js";
import type { Range, Reader, Row, ScanOptions } from "../store.js";

export type Level = ClassicLevel<string, string>;
export type LevelSnapshot = ReturnType<Level["snapshot"]>;

/** LevelDB ends a page after this many bytes. */
const PAGE_BYTES = 1 << 20;

export function levelKey(table: Bytes, key: Bytes): string {
  return `${table}\0${key}`;
}

const PADDING = "=";
const AS_BUFFER = { valueEncoding: "buffer" };

export function putRow(batch: ReturnType<Level["batch"]>, table: Bytes, key: Bytes, value: Bytes): void {
  // Most values are an index row's flags, a byte of ASCII at most, and can go as a string.
  if (value.length <= 1 && value < "\x80") batch.put(levelKey(table, key), PADDING + value);
  else batch.put(levelKey(table, key), toBuffer(PADDING + value), AS_BUFFER);
}

const valueOf = (stored: Buffer): Bytes => (stored.length === 1 ? "" : stored.toString("latin1", PADDING.length));

/** Reads what has reached LevelDB: as of a snapshot, or else as of now. */
export class LevelReader implements Reader {
  readonly seekCost = 128;
  readonly #getOptions;

  constructor(
    private readonly level: Level,
    private readonly snapshot?: LevelSnapshot,
  ) {
    // classic-level's getSync can cut a string key short in the middle of a two-byte character, so it gets a Buffer.
    this.#getOptions = { keyEncoding: "buffer", valueEncoding: "buffer", snapshot };
  }

  /** Reads on this thread, which for a cached block takes half the CPU of a trip to the thread pool. */
  getNow(table: Bytes, key: Bytes): Bytes | undefined {
    const value = this.level.getSync<Buffer, Buffer>(Buffer.from(levelKey(table, key)), this.#getOptions);
    return value && valueOf(value);
  }

  get(table: Bytes, keys: readonly Bytes[], maxBytes = Infinity): Promise<(Bytes | undefined)[]> {
    return Promise.resolve(getEach(keys, maxBytes, (key) => this.getNow(table, key)));
  }

  async scan(table: Bytes, { from, to }: Range, limit: number, options?: ScanOptions): Promise<Row[]> {
    const rows: Row[] = [];
    if (from >= to || limit === 0) return rows;
    const iterator = this.level.iterator<string, Buffer | "" | undefined>({
      gte: levelKey(table, from),
      lt: levelKey(table, to),
      reverse: options?.reverse,
      values: !options?.keysOnly,
      limit,
      // Even a value that is left out would be made into a Buffer.
      valueEncoding: options?.keysOnly ? "utf8" : "buffer",
      highWaterMarkBytes: PAGE_BYTES,
      snapshot: this.snapshot,
    });
    try {
      for (let room = options?.maxBytes ?? Infinity; rows.length < limit && room >= 0;) {
        const entries = await iterator.nextv(limit - rows.length);
        if (entries.length === 0) break;
        for (const [key, value] of entries) {
          rows.push({ key: key.slice(table.length + 1), value: value ? valueOf(value) : "" });
          room -= value?.length ?? 0;
        }
      }
      return rows;
    } finally {
      await iterator.close();
    }
  }

  async nextTable(from: Bytes): Promise<Bytes | undefined> {
    const [key] = await this.level.keys({ gte: from, limit: 1, snapshot: this.snapshot }).all();
    return key?.slice(0, key.indexOf("\0"));
  }
}
