// What an entity's slot holds, in the forms of Cloud NDB, so that a Python app can share the cache:
//
//   nothing, or ""      free
//   0-UUID              a reader is fetching the entity
//   00.UUID.UUID        these writers are changing it
//   anything else       the encoded Entity
import { randomUUID } from "node:crypto";
import type { Bytes } from "../protocol/bytes.js";
import { WRITE_LOCKED } from "./keys.js";

export const LOCK_SECONDS = 64;

const READ_LOCKED = "0-";
/** Far beyond a lock's life and any likely difference between two machines' clocks. */
const ORPHAN_MS = 600_000;
/** A writer's token that is a UUID of version 7, which begins with its time. Python's are of version 4. */
const DATED_TOKEN = /\.([\da-f]{8})-([\da-f]{4})-7[\da-f-]{21}/g;

export function isLock(value: Bytes): boolean {
  return value.startsWith(READ_LOCKED) || value.startsWith(WRITE_LOCKED);
}

export function newReadLock(): Bytes {
  return READ_LOCKED + randomUUID();
}

export function newWriterToken(nowMs: number): Bytes {
  const time = Math.floor(nowMs).toString(16).padStart(12, "0");
  return `.${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}

/** Each write renews the whole slot, so on a busy key the token of a writer that died would never expire. It goes here. */
export function withWriter(value: Bytes | null, token: Bytes, nowMs: number): Bytes {
  if (!value?.startsWith(WRITE_LOCKED)) return WRITE_LOCKED + token;
  const keepRecent = (other: Bytes, high: string, low: string): Bytes =>
    nowMs - parseInt(high + low, 16) < ORPHAN_MS ? other : "";
  return value.replace(DATED_TOKEN, keepRecent) + token;
}

/** An entity or a reader's lock in the slot means that the writer's lock was lost, and that what came since is suspect. */
export function withoutWriter(value: Bytes, token: Bytes): Bytes {
  const rest = value.startsWith(WRITE_LOCKED) ? value.replace(token, "") : "";
  return rest === WRITE_LOCKED ? "" : rest;
}
