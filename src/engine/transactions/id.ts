// A transaction's id: a version byte, then as 8-byte integers its first snapshot, its age and a number for this server.
// A retry hands back the id of the attempt that failed, and so keeps its age even though that attempt is forgotten.
import { decodeInteger, encodeInteger } from "../../data/ordering.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Age } from "./transaction.js";

const VERSION = "\x01";
const LENGTH = 33;
const SERVER = Math.floor(Math.random() * 2 ** 53);

export function writeTransactionId(time: number, { born, sequence }: Age): Bytes {
  return [VERSION, ...[time, born, sequence, SERVER].map(encodeInteger)].join("");
}

export function isTransactionId(id: Bytes): boolean {
  return id.length === LENGTH && id.startsWith(VERSION);
}

/** Requires a well-formed id. */
export function bornOf(id: Bytes): number {
  return decodeInteger(id, 9);
}

/** Requires a well-formed id. */
export function firstTimeOf(id: Bytes): number {
  return decodeInteger(id, 1);
}
