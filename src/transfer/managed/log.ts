// LevelDB's log format, in which managed exports frame their records. A file is blocks of 32 KiB. A record is cut into
// fragments that do not cross blocks, each behind a checksum (4 bytes), its length (2) and which part it is (1).
import { open } from "node:fs/promises";
import { crc32c } from "@node-rs/crc32";
import type { Bytes } from "../../protocol/bytes.js";
import type { StatusError } from "../../protocol/status.js";
import { faultAt } from "../faults.js";

const BLOCK_BYTES = 32 * 1024;
const HEADER_BYTES = 7;
const READ_BYTES = 16 * BLOCK_BYTES;
const [WHOLE, FIRST, MIDDLE, LAST] = [1, 2, 3, 4];

/** The old format repeats a list's name for each element, so a record can be far larger than its entity. */
export const MAX_RECORD_BYTES = 64 * 1024 * 1024;

/** Of the type byte and the data, rotated and shifted as LevelDB stores it. */
function checksum(buffer: Buffer, header: number, end: number): number {
  const crc = crc32c(buffer.subarray(header + HEADER_BYTES - 1, end));
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}

/** Frames the records of one file. */
export class LogWriter {
  /** The bytes given out so far. */
  size = 0;

  frame(records: readonly Bytes[]): Buffer {
    const mostFragments = (record: Bytes): number => 2 + Math.ceil(record.length / (BLOCK_BYTES - HEADER_BYTES));
    const buffer = Buffer.alloc(records.reduce((sum, r) => sum + r.length + mostFragments(r) * HEADER_BYTES, 0));
    let at = 0;
    const room = (): number => BLOCK_BYTES - ((this.size + at) % BLOCK_BYTES);
    for (let rest of records) {
      for (let isFirst = true; isFirst || rest !== ""; isFirst = false) {
        if (room() < HEADER_BYTES) at += room();
        const data = rest.slice(0, room() - HEADER_BYTES);
        rest = rest.slice(data.length);
        const end = at + HEADER_BYTES + buffer.write(data, at + HEADER_BYTES, "latin1");
        buffer.writeUInt16LE(data.length, at + 4);
        buffer[at + 6] = rest === "" ? (isFirst ? WHOLE : LAST) : isFirst ? FIRST : MIDDLE;
        buffer.writeUInt32LE(checksum(buffer, at, end), at);
        at = end;
      }
    }
    this.size += at;
    return buffer.subarray(0, at);
  }
}

class LogReader {
  /** How many records have been given out. */
  #count = 0;
  #offset = 0;
  #unfinished: Bytes | undefined;

  constructor(private readonly file: string) {}

  /** `buffer` holds the next whole blocks, or the file's end. */
  *records(buffer: Buffer): Generator<Bytes> {
    for (let at = 0; at < buffer.length;) {
      const blockEnd = Math.min(at - (at % BLOCK_BYTES) + BLOCK_BYTES, buffer.length);
      // Zeros pad the end of a block.
      if (buffer[at] === 0 && buffer.subarray(at, blockEnd).every((byte) => byte === 0)) {
        at = blockEnd;
        continue;
      }
      const end = blockEnd - at < HEADER_BYTES ? Infinity : at + HEADER_BYTES + buffer.readUInt16LE(at + 4);
      if (end > blockEnd) {
        throw this.#fault(at, blockEnd % BLOCK_BYTES === 0 ? "its length is wrong" : "the file ends inside it");
      }
      if (buffer.readUInt32LE(at) !== checksum(buffer, at, end)) throw this.#fault(at, "its checksum is wrong");
      const type = buffer[at + 6]!;
      const continues = type === MIDDLE || type === LAST;
      if (type < WHOLE || type > LAST || continues !== (this.#unfinished !== undefined)) {
        throw this.#fault(at, "a part of it is missing");
      }
      const record = (this.#unfinished ?? "") + buffer.toString("latin1", at + HEADER_BYTES, end);
      if (record.length > MAX_RECORD_BYTES) throw this.#fault(at, `it is longer than ${MAX_RECORD_BYTES} bytes`);
      this.#unfinished = type === FIRST || type === MIDDLE ? record : undefined;
      at = end;
      if (this.#unfinished !== undefined) continue;
      this.#count++;
      yield record;
    }
    this.#offset += buffer.length;
  }

  end(): void {
    if (this.#unfinished !== undefined) throw this.#fault(0, "the file ends inside it");
  }

  #fault(at: number, cause: string): StatusError {
    const place = { file: this.file, unit: "record", at: this.#count + 1 } as const;
    return faultAt(place, `The record is damaged at byte ${this.#offset + at}: ${cause}`);
  }
}

/** The records of a file, in runs. Each run must be read to its end before the next is asked for. */
export async function* readLog(file: string, onRead?: (bytes: number) => void): AsyncGenerator<Iterable<Bytes>> {
  const reader = new LogReader(file);
  const handle = await open(file);
  try {
    const buffer = Buffer.allocUnsafe(READ_BYTES);
    for (let filled = READ_BYTES; filled === READ_BYTES;) {
      filled = 0;
      for (let read = -1; read !== 0 && filled < READ_BYTES; filled += read) {
        read = (await handle.read(buffer, filled, READ_BYTES - filled)).bytesRead;
      }
      yield reader.records(buffer.subarray(0, filled));
      onRead?.(filled);
    }
    reader.end();
  } finally {
    await handle.close();
  }
}
