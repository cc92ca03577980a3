// Runs what a server cannot: `!=`, `in` and `or` on a classic one, and sieves on any.
//
// Each alternative is a query of its own, all in one order, and their results are merged by position: the sort values and
// then the key. Equal positions are one result. An entity with a list can have several positions; it is given at its first
// only, which is worked out from the entity, so that no page needs to know what earlier ones held. A cursor is the cursors
// of all alternatives.
import { KEY_PROPERTY } from "../../data/names.js";
import { fieldsOf, type Result } from "../../messages/replies.js";
import { repeatedField } from "../../messages/requests.js";
import type { Bytes } from "../../protocol/bytes.js";
import { invalidArgument } from "../../protocol/status.js";
import { bytesTag } from "../../protocol/wire.js";
import type { Actor } from "../scope.js";
import { Branch, branchesOf, indexedValuesIn } from "./branches.js";
import { conditionsOf, isEquality, type Leaf, partsOf, type Plan } from "./plan.js";
import { type Chunk, ServerSource, type Source } from "./source.js";

const CURSOR_MARK = "\xff";
const CURSOR_PART = bytesTag(1);
/** How many results to ask of one alternative at a time. */
const MAX_FETCH = 1000;

interface Row extends Result {
  readonly position: Bytes;
  /** Rows with one identity are one result. */
  readonly identity: Bytes;
  /** False if the entity is given at an earlier position, or not at all. */
  readonly counts: boolean;
}

interface Strand {
  readonly branch: Branch;
  readonly source: Source;
  /** Fetched and not yet taken, last first. */
  rows: Row[];
  hasMore: boolean;
  /** Follows the last row that was taken. */
  cursor: Bytes;
}

export class MergedSource implements Source {
  readonly #strands: Strand[];
  readonly #order: Plan["order"];
  /** Set if the alternatives share no order, and so follow one another. */
  readonly #isSequential: boolean;
  /** Whether one entity can be found at more than one position. */
  readonly #mayRepeat: boolean;
  /** How many sort values make a result distinct. */
  readonly #distinctColumns: number | undefined;

  constructor(
    actor: Actor,
    private readonly plan: Plan,
    isClassic: boolean,
    start: Bytes,
  ) {
    const { projection, distinctOn, sieves } = plan;
    const ranged = conditionsOf(plan.filters).flatMap((condition) => (isEquality(condition) ? [] : condition.leaf));
    const isProjection = (projection?.length ?? 0) > 0;
    this.#isSequential =
      plan.order.length === 0 && !isProjection && ranged.some(({ name }) => name !== ranged[0]!.name);
    const order = (this.#order = this.#isSequential ? [] : fullOrder(plan, ranged));
    this.#mayRepeat = !isProjection && (this.#isSequential || order.some(({ leaf }) => leaf.isMultiple));
    const lastDistinct = order.findLastIndex(({ name }) => distinctOn.some((leaf) => leaf.name === name));
    this.#distinctColumns = lastDistinct < 0 ? undefined : lastDistinct + 1;

    const branches = branchesOf(plan.filters, isClassic);
    const cursors = readCursor(start, branches.length);
    this.#strands = branches.map((filters, i) => {
      const branch = new Branch(filters);
      const torn =
        isProjection &&
        order.find(
          ({ leaf }) => !branch.fixes(leaf) && filters.some((c) => c.leaf.name === leaf.name && isEquality(c)),
        );
      if (torn)
        throw invalidArgument(
          `With select(), this server cannot merge an equality and a range on the list ${torn.leaf.path}.`,
        );
      const columns = order.flatMap(({ leaf }) => (branch.fixes(leaf) || leaf.name === KEY_PROPERTY ? [] : leaf));
      const isWhole = !projection || this.#mayRepeat || sieves.length > 0;
      const parts = partsOf({ ...plan, filters, order, projection: isWhole ? undefined : columns });
      const cursor = cursors[i] ?? "";
      return { branch, source: new ServerSource(actor, parts, cursor), rows: [], hasMore: true, cursor };
    });
  }

  async next(limit: number, offset: number): Promise<Chunk> {
    const strands = this.#strands;
    const results: Result[] = [];
    // Rows that do not count make each further fetch larger.
    for (let wasted = 0; results.length < limit || offset > 0;) {
      const empty = strands.filter(({ rows, hasMore }) => rows.length === 0 && hasMore);
      if (empty.length > 0) {
        const count = Math.min(limit - results.length + offset + wasted, MAX_FETCH);
        await Promise.all(empty.map((strand) => this.#fetch(strand, count)));
      }
      const row = this.#take();
      if (!row) break;
      if (!row.counts) wasted++;
      else if (offset > 0) offset--;
      else results.push(row);
    }
    const end =
      CURSOR_MARK +
      repeatedField(
        CURSOR_PART,
        strands.map(({ cursor }) => cursor),
      );
    return { results, end, hasMore: strands.some(({ rows, hasMore }) => rows.length > 0 || hasMore) };
  }

  /** The least row. It is taken from every strand that has it. */
  #take(): Row | undefined {
    let least: Row | undefined;
    for (const { rows } of this.#strands) {
      const row = rows.at(-1);
      if (row && (!least || row.position < least.position)) least = row;
    }
    for (const strand of this.#strands) {
      if (least && strand.rows.at(-1)?.identity === least.identity) strand.cursor = strand.rows.pop()!.cursor;
    }
    return least;
  }

  async #fetch(strand: Strand, count: number): Promise<void> {
    const { results, hasMore } = await strand.source.next(count, 0);
    strand.hasMore = hasMore;
    strand.rows = results.map((result) => this.#rowOf(strand, result)).reverse();
  }

  #rowOf(strand: Strand, result: Result): Row {
    const entity = indexedValuesIn(result.entity);
    const positionIn = (other: Strand): Bytes => {
      if (this.#isSequential) return String.fromCharCode(this.#strands.indexOf(other));
      return other.branch.sortValues(entity, this.#order).join("") + entity.path;
    };
    const position = positionIn(strand);
    const distinct = this.#distinctColumns && this.#order.slice(0, this.#distinctColumns);
    const identity = distinct ? strand.branch.sortValues(entity, distinct).join("") : position;
    const isRepeat =
      this.#mayRepeat && this.#strands.some((other) => other.branch.matches(entity) && positionIn(other) < position);
    return {
      ...result,
      position,
      identity,
      counts: !isRepeat && this.plan.sieves.every((sieve) => sieve(result.entity)),
    };
  }
}

/** The order that a current server would give: the explicit one, and then what is grouped, ranged over and projected. */
function fullOrder({ order, distinctOn, projection = [] }: Plan, ranged: readonly Leaf[]): Plan["order"] {
  const full = [...order];
  for (const group of [ranged, distinctOn, projection]) {
    for (const leaf of group.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
      if (!full.some(({ name }) => name === leaf.name)) full.push({ name: leaf.name, descending: false, leaf });
    }
  }
  return full;
}

function readCursor(cursor: Bytes, count: number): Bytes[] {
  if (cursor === "") return [];
  try {
    const cursors = fieldsOf(cursor.slice(1), CURSOR_PART);
    if (cursor.startsWith(CURSOR_MARK) && cursors.length === count) return cursors;
  } catch {
    // It is refused below, as one of the wrong length is.
  }
  throw invalidArgument("The cursor does not belong to this query.");
}
