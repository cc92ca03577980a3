// Turns users' strings into things that are safe and small to keep.
import type { Fingerprint } from "./record.js";

const MAX_TEXT = 200;
const MAX_NAMES = 4096;

/** A copy of the text's beginning. A mere slice would keep all of the string that it was cut from alive. */
export function copyText(text: string, length = MAX_TEXT): string {
  return JSON.parse(JSON.stringify(text.length > length ? `${text.slice(0, length - 1)}…` : text)) as string;
}

const names = new Map<string, string>();

/** As `copyText`, for text that recurs, such as kinds and property names. */
export function copyName(name: string): string {
  let copy = names.get(name);
  if (copy === undefined) {
    if (names.size >= MAX_NAMES) names.clear();
    names.set((copy = copyText(name)), copy);
  }
  return copy;
}

/** It differs from process to process, so that nobody can test a guess against a fingerprint. */
const SEED = Math.floor(Math.random() * 2 ** 48);

/** 48 bits, from two multiplicative hashes. `earlier` chains it to another fingerprint. */
export function fingerprint(text: string, earlier: Fingerprint = SEED): Fingerprint {
  const { length } = text;
  let low = earlier ^ length;
  let high = ~(earlier / 2 ** 32);
  for (let i = 0; i < length; i += 2) {
    const pair = text.charCodeAt(i) | (i + 1 < length ? text.charCodeAt(i + 1) << 16 : 0);
    low = Math.imul(low ^ pair, 0x9e3779b1);
    low ^= low >>> 15;
    high = Math.imul(high ^ low, 0x85ebca6b);
    high ^= high >>> 13;
  }
  return (high >>> 16) * 2 ** 32 + (low >>> 0);
}

/** A number, an address, or a long token with a digit in it. */
const IDENTIFIER = /(?<=\/)(?:\d+|[^/]*(?:@|%40)[^/]*|(?=[^/]*\d)[^/]{16,})(?=\/|$)/g;

export function withoutQuery(url: string): string {
  return url.split(/[?#]/, 1)[0]!;
}

/** A URL's path with `:id` for each segment that looks like one, so that it serves as a route and gives less away. */
export function routeOf(path: string): string {
  return withoutQuery(path)
    .slice(0, 2 * MAX_TEXT)
    .replace(IDENTIFIER, ":id");
}
