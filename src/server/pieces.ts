import type { Writable } from "node:stream";
import { setImmediate } from "node:timers";
import type { Bytes } from "../protocol/bytes.js";

const PIECE_BYTES = 256 * 1024;

/** Ends a stream with these bytes. Many are written a piece at a time, so that other calls run in between. */
export function endWith(stream: Writable, bytes: Bytes): void {
  if (stream.destroyed) return;
  if (bytes.length <= PIECE_BYTES) return void stream.end(bytes, "latin1");
  stream.write(bytes.slice(0, PIECE_BYTES), "latin1", (error) => {
    if (!error) setImmediate(endWith, stream, bytes.slice(PIECE_BYTES));
  });
}
