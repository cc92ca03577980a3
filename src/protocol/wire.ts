// Protobuf's wire format over `Bytes`: enough to walk an entity without decoding it, and to splice it into a reply.
import type { Bytes } from "./bytes.js";
import { invalidArgument, type StatusError } from "./status.js";

const TWO_32 = 2 ** 32;
const scratch = new DataView(new ArrayBuffer(8));

/** Reads the fields of one message in turn. Bytes that are not protobuf give INVALID_ARGUMENT. */
export class WireReader {
  /** The upper 32 bits of the varint read last, unsigned. */
  high = 0;

  constructor(
    readonly source: Bytes,
    public position = 0,
    readonly end = source.length,
  ) {}

  /** The next field's number and wire type, as `number << 3 | type`; 0 at the end of the message. */
  tag(): number {
    if (this.position >= this.end) return 0;
    const tag = this.varint();
    if (tag < 8 || this.high !== 0) throw malformed("a field has an illegal number");
    return tag;
  }

  /** The lower 32 bits of a varint, unsigned. The rest is left in `high`. */
  varint(): number {
    // Nearly all are one byte, and this much is small enough to be inlined.
    const first = this.position < this.end ? this.source.charCodeAt(this.position) : 0x80;
    if (first >= 0x80) return this.#longVarint();
    this.position++;
    this.high = 0;
    return first;
  }

  #longVarint(): number {
    let low = 0;
    let high = 0;
    for (let shift = 0; shift < 70; shift += 7) {
      if (this.position >= this.end) throw malformed("it ends inside a number");
      const byte = this.source.charCodeAt(this.position++);
      if (shift < 32) low |= (byte & 0x7f) << shift;
      if (shift === 28) high = (byte & 0x7f) >> 4;
      else if (shift > 28) high |= (byte & 0x7f) << (shift - 32);
      if (byte < 0x80) {
        this.high = high >>> 0;
        return low >>> 0;
      }
    }
    throw malformed("a number is longer than 10 bytes");
  }

  /** An int64, exact up to 2^53. */
  number(): number {
    const low = this.varint();
    return (this.high | 0) * TWO_32 + low;
  }

  double(): number {
    const start = this.#advance(8);
    for (let i = 0; i < 8; i++) scratch.setUint8(i, this.source.charCodeAt(start + i));
    return scratch.getFloat64(0, true);
  }

  bytes(): Bytes {
    return this.source.slice(this.#advance(this.#length()), this.position);
  }

  message(): WireReader {
    return new WireReader(this.source, this.#advance(this.#length()), this.position);
  }

  /** Passes over the content of the field whose tag was just read. */
  skip(tag: number): void {
    const wireType = tag & 7;
    if (wireType === 0) this.varint();
    else if (wireType === 1) this.#advance(8);
    else if (wireType === 2) this.#advance(this.#length());
    else if (wireType === 5) this.#advance(4);
    else throw malformed(`field ${tag >>> 3} has wire type ${wireType}`);
  }

  #length(): number {
    const length = this.varint();
    return this.high === 0 ? length : Infinity;
  }

  #advance(length: number): number {
    const start = this.position;
    if (length > this.end - start) throw malformed("a field is longer than the message that holds it");
    this.position += length;
    return start;
  }
}

function malformed(cause: string): StatusError {
  return invalidArgument(`Malformed protobuf: ${cause}.`);
}

export const varintTag = (field: number): number => field << 3;
export const doubleTag = (field: number): number => (field << 3) | 1;
export const bytesTag = (field: number): number => (field << 3) | 2;

/** The varint of a 64-bit integer given in halves. */
export function varint64(high: number, low: number): Bytes {
  let bytes = "";
  for (high >>>= 0, low >>>= 0; high !== 0 || low > 0x7f; high >>>= 7) {
    bytes += String.fromCharCode((low & 0x7f) | 0x80);
    low = ((low >>> 7) | (high << 25)) >>> 0;
  }
  return bytes + String.fromCharCode(low);
}

/** The varint of a safe integer, negative or not. */
export function varint(n: number): Bytes {
  if (n < 0 || n >= 0x4000) return varint64(Math.floor(n / TWO_32), n);
  return n < 0x80 ? String.fromCharCode(n) : String.fromCharCode((n & 0x7f) | 0x80, n >> 7);
}

export function varintField(tag: number, n: number): Bytes {
  return varint(tag) + varint(n);
}

export function doubleField(tag: number, n: number): Bytes {
  scratch.setFloat64(0, n, true);
  let bytes = varint(tag);
  for (let i = 0; i < 8; i++) bytes += String.fromCharCode(scratch.getUint8(i));
  return bytes;
}

/** A string, bytes or message field. */
export function bytesField(tag: number, content: Bytes): Bytes {
  const { length } = content;
  return (tag < 0x80 && length < 0x80 ? String.fromCharCode(tag, length) : varint(tag) + varint(length)) + content;
}
