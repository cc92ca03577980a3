// Claims and lanes as advisory locks. Servers of different versions have to agree on their ids.
//
// A reader that waited for the lock of a name would hold up all who come to share it. So a transaction also takes a mark
// for each of its names, which is a lock for that name in its own lane, and readers look at those.
import type { Bytes } from "../../protocol/bytes.js";
import { type Claims, LANES } from "../shared/backend.js";
import { type Fields, preparer, type Statement } from "./exchange.js";
import { CLOCK, type Schema } from "./schema.js";

const ALL_LANES = Array.from({ length: LANES }, (_, lane) => lane);

const listOf = (ids: Iterable<number>): string => `{${[...ids].join()}}`;

const isHeld = (id: string): string =>
  `case when pg_try_advisory_lock_shared(${id}) then not pg_advisory_unlock_shared(${id}) else true end`;
const ifHeld = (id: string): string => `case when ${isHeld(id)} then ${id} end`;

export interface Sighting {
  /** Whoever commits at or before this time had its locks when they were looked at. */
  readonly time: number;
  /** The ids of those that were held. */
  readonly held: ReadonlySet<number>;
}

export function sightingOf([row]: readonly Fields[]): Sighting {
  return { time: Number(row![0]), held: new Set(row![1] ? row![1].split(",").map(Number) : []) };
}

export class LockStatements {
  /** The lock of lane 0. The others follow it, and then comes the mark of a transaction without claims. */
  readonly #lanes: number;
  readonly #prepared = preparer();

  constructor(private readonly schema: Schema) {
    this.#lanes = schema.lockId("lanes");
  }

  /**
   * Takes the claims, in the order of their ids so that there is no deadlock, then a free lane, or else waits for one, and
   * then the marks. Its row has the lane and the clock.
   */
  hold({ rows, shares, excludes }: Claims): Statement {
    const { schema } = this;
    const names = [...shares, ...excludes].map((name) => schema.lockId("name", name));
    // A negative id is shared.
    const ids = [
      ...rows.map((key) => schema.lockId("row", key)),
      ...names.map((id, i) => (i < shares.length ? -id : id)),
    ].sort((a, b) => Math.abs(a) - Math.abs(b));
    const lane = `(i + $2) % ${LANES}`;
    return this.#prepared(
      "hold",
      [listOf(ids), Math.floor(Math.random() * LANES), listOf(names)],
      () => `select lane, case when (
          select count(pg_advisory_xact_lock(id + 1 + lane)) from unnest($3::bigint[]) id
        ) >= 0 then ${CLOCK} end
        from (select case when (
          select count(case when id < 0 then pg_advisory_xact_lock_shared(-id) else pg_advisory_xact_lock(id) end)
          from unnest($1::bigint[]) id
        ) >= 0 then coalesce(
          (select ${lane} from generate_series(0, ${LANES - 1}) i
            where pg_try_advisory_xact_lock(${this.#lanes} + ${lane}) limit 1),
          (select $2::integer from pg_advisory_xact_lock(${this.#lanes} + $2))
        ) end as lane offset 0) taken`,
    );
  }

  /** As `hold`, for all lanes. */
  holdAll(): Statement {
    return this.#prepared(
      "hold all",
      [],
      () => `select 0, ${CLOCK}, count(pg_advisory_xact_lock(id))
        from generate_series(${this.#lanes}, ${this.#lanes + LANES}) id`,
    );
  }

  /** A transaction that conflicts with `scope` has one of these locks. */
  idsOf(scope: Claims | undefined): number[] {
    const inEachLane = (first: number): number[] => ALL_LANES.map((lane) => first + lane);
    if (!scope) return inEachLane(this.#lanes);
    return [
      this.#lanes + LANES,
      ...scope.rows.map((key) => this.schema.lockId("row", key)),
      ...scope.excludes.flatMap((name) => inEachLane(this.schema.lockId("name", name) + 1)),
    ];
  }

  /** For `sightingOf`. It waits for nothing. */
  look(ids: Iterable<number>): Statement {
    return this.#prepared(
      "look",
      [listOf(ids)],
      () => `select greatest(${this.schema.latest}, ${CLOCK}), (
        select string_agg(id::text, ',') from unnest($1::bigint[]) id
        where ${isHeld("id")})`,
    );
  }

  /** As `look` at the ids of one row, for a third of the cost. Its time is the clock's, which a commit may have passed. */
  lookAtRow(key: Bytes): Statement {
    return this.#prepared(
      "look at row",
      [this.schema.lockId("row", key)],
      () => `select ${CLOCK}, concat_ws(',', ${ifHeld("$1::bigint")}, ${ifHeld(String(this.#lanes + LANES))})`,
    );
  }

  /** Waits for whoever holds each lock. It never holds one while it waits for another. */
  pass(ids: Iterable<number>): Statement {
    return this.#prepared(
      "pass",
      [listOf(ids)],
      () => `select count(case when pg_advisory_lock_shared(id) is not null then pg_advisory_unlock_shared(id) end)
        from unnest($1::bigint[]) id`,
    );
  }
}
