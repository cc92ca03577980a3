import type { Bytes } from "../../protocol/bytes.js";
import type { Guards, Scope } from "../store.js";
import type { Claims } from "./backend.js";
import { flatKey } from "./table-reader.js";

/** The most that a group holds. An update that needs more runs apart from all others, which needs none. */
export const MAX_CLAIMS = 2000;

export const sizeOf = ({ rows, shares, excludes }: Claims): number => rows.length + shares.length + excludes.length;

function distinct(rows: readonly Bytes[], shares: readonly Bytes[], excludes: readonly Bytes[]): Claims {
  const excluded = new Set(excludes);
  return {
    rows: [...new Set(rows)],
    shares: [...new Set(shares)].filter((name) => !excluded.has(name)),
    excludes: [...excluded],
  };
}

export const claimsOf = ({ rows, shares = [], excludes = [] }: Guards): Claims =>
  distinct(rows.map(flatKey), shares, excludes);

/** A reader waits for what an update with these would wait for. */
export const claimsOfScope = ({ rows, names }: Scope): Claims => ({
  rows: rows.map(flatKey),
  shares: [],
  excludes: names,
});

export const mergeClaims = (all: readonly Claims[]): Claims =>
  all.length === 1
    ? all[0]!
    : distinct(
        all.flatMap(({ rows }) => rows),
        all.flatMap(({ shares }) => shares),
        all.flatMap(({ excludes }) => excludes),
      );
