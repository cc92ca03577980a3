// What gRPC adds to HTTP/2: a prefix before each message, and the forms of two headers.
import { type Bytes, decodeUtf8, encodeUtf8 } from "./bytes.js";
import { MAX_REQUEST_BYTES } from "./datastore.js";
import { abridge, invalidArgument, requestTooLarge } from "./status.js";

/** One byte that says whether the message is compressed, and four for its length. */
const PREFIX_BYTES = 5;

/** Clients drop a reply whose headers pass 8 KiB, and its status with it. */
const MAX_STATUS_MESSAGE_BYTES = 6000;

const TIMEOUT = /^\d+[HMSmun]$/;
const UNIT_MS = { H: 3_600_000, M: 60_000, S: 1000, m: 1, u: 1e-3, n: 1e-6 };

/** Gathers the one message of a stream. Its methods throw INVALID_ARGUMENT as soon as the framing is seen to be wrong. */
export class FrameReader {
  compressed = false;
  #chunks: Buffer[] = [];
  #received = 0;
  /** The length of the frame, once its prefix is in. */
  #length = Infinity;

  constructor(private readonly part: "request" | "reply") {}

  add(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#received += chunk.length;
    if (this.#length === Infinity && this.#received >= PREFIX_BYTES) this.#readPrefix(this.#joined());
    if (this.#received > this.#length) {
      throw invalidArgument(`The ${this.part} goes on after its gRPC message; this method takes exactly one.`);
    }
  }

  /** Gives up the message. Call it once, when the stream has ended. */
  take(): Buffer {
    if (this.#received === 0) throw invalidArgument(`The ${this.part} holds no gRPC message.`);
    if (this.#length === Infinity)
      throw invalidArgument(`The ${this.part} is truncated inside the prefix of its gRPC message.`);
    if (this.#received < this.#length) {
      throw invalidArgument(
        `The ${this.part} is truncated: its gRPC message has ${this.#received - PREFIX_BYTES} of ${this.#length - PREFIX_BYTES} bytes.`,
      );
    }
    const message = this.#joined().subarray(PREFIX_BYTES);
    this.#chunks = [];
    return message;
  }

  #readPrefix(start: Buffer): void {
    const flag = start[0]!;
    const length = start.readUInt32BE(1);
    if (flag > 1) throw invalidArgument(`The gRPC message has the compression flag ${flag}, which must be 0 or 1.`);
    if (this.part === "request" && length > MAX_REQUEST_BYTES) throw requestTooLarge();
    this.compressed = flag === 1;
    this.#length = PREFIX_BYTES + length;
  }

  #joined(): Buffer {
    return this.#chunks.length === 1 ? this.#chunks[0]! : Buffer.concat(this.#chunks, this.#received);
  }
}

export function frame(message: Bytes): Bytes {
  const { length } = message;
  return String.fromCharCode(0, length >>> 24, (length >>> 16) & 0xff, (length >>> 8) & 0xff, length & 0xff) + message;
}

/** Past this, a second write to the stream costs less than a copy. */
const MAX_COPIED_BYTES = 64 * 1024;

/** As `frame`, for a message that is not held in a string. Gives the pieces to write. */
export function frameArray(message: Uint8Array): Uint8Array[] {
  const isCopied = message.length <= MAX_COPIED_BYTES;
  const head = Buffer.allocUnsafe(PREFIX_BYTES + (isCopied ? message.length : 0));
  head[0] = 0;
  head.writeUInt32BE(message.length, 1);
  if (!isCopied) return [head, message];
  head.set(message, PREFIX_BYTES);
  return [head];
}

/** The value of a `grpc-timeout` header, which has room for eight digits. */
export function encodeTimeout(ms: number): string {
  return ms < 1e8 - 1 ? `${Math.ceil(ms)}m` : `${Math.min(Math.ceil(ms / UNIT_MS.M), 1e8 - 1)}M`;
}

/** The deadline that a `grpc-timeout` header sets, in the terms of `performance.now()`. */
export function deadlineOf(timeout: string | undefined): number {
  if (timeout === undefined) return Infinity;
  if (!TIMEOUT.test(timeout)) {
    throw invalidArgument(
      `The grpc-timeout ${JSON.stringify(timeout)} is not a number followed by H, M, S, m, u or n.`,
    );
  }
  return performance.now() + parseInt(timeout, 10) * UNIT_MS[timeout.at(-1) as keyof typeof UNIT_MS];
}

/** The value of a `grpc-message` header. */
export function encodeStatusMessage(message: string): string {
  for (let length = MAX_STATUS_MESSAGE_BYTES; ; length = Math.floor(length * 0.75)) {
    // HTTP/2 forbids a space at either end of a value.
    const encoded = encodeUtf8(abridge(message, length)).replace(/[^ -$&-~]|^ | $/g, percentEncode);
    if (encoded.length <= MAX_STATUS_MESSAGE_BYTES) return encoded;
  }
}

export function decodeStatusMessage(header: string): string {
  return decodeUtf8(header.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16))));
}

function percentEncode(byte: Bytes): string {
  return `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
}
