import { LAST, NEXT, Rank } from "../../data/ordering.js";
import { OVERFLOW_SIGN } from "../../index/index-writer.js";
import { entityTable, overflowTable } from "../../index/tables.js";
import type { Bytes } from "../../protocol/bytes.js";
import { getOne, pagesOf } from "../../store/store.js";
import { ANYTHING } from "../intervals.js";
import type { IndexRange, Plan } from "../plan.js";
import { Positions, type Branch, type Shape } from "../shape.js";
import { Within, WithConstants } from "./columns.js";
import { Derived } from "./derived.js";
import { Distinct, FirstRows, until, without } from "./filters.js";
import { IndexScan } from "./index-scan.js";
import { Union, Zigzag } from "./merge.js";
import type { Reading, Source } from "./source.js";

export interface RowOptions {
  /** If given, an entity with several positions has one row: its first from there on. Otherwise it has all. */
  readonly firstFrom: Bytes | undefined;
  readonly distinctColumns: number | undefined;
  /** The position to stop before. */
  readonly to: Bytes;
}

/** Puts together the sources that give a plan's rows. */
export async function openRows(plan: Plan, reading: Reading, options: RowOptions): Promise<Source> {
  const { shape } = plan;
  const { order } = shape;
  const branches = plan.ranges.map((ranges, i) => openBranch(shape, shape.branches[i]!, ranges, reading));
  let source = branches.length === 1 ? branches[0]! : new Union(branches);
  const { firstFrom } = options;
  if (firstFrom !== undefined && order.length > 0) source = new FirstRows(source, shape, firstFrom, reading);

  // The indexes cannot speak for entities in the overlay, nor for those that overflow one of them.
  const exceptions = new Set(reading.overlay.keys());
  for (const [{ id }] of plan.composites) await addOverflow(exceptions, overflowTable(shape.partition, id), reading);
  if (exceptions.size > 0) {
    const entities: Positions[] = [];
    const existing = [...exceptions].filter((path) => !reading.overlay.has(path) || reading.overlay.get(path));
    await reading.visit(entityTable(shape.partition), existing, (path, record) => {
      const positions = Positions.ofRecord(shape, path, record);
      if (!positions.isEmpty) entities.push(positions);
    });
    source = new Union([without(source, order, exceptions), new Derived(entities, firstFrom, reading.call)]);
  }

  if (options.to !== LAST) source = until(source, options.to);
  const { distinctColumns } = options;
  return distinctColumns === undefined || distinctColumns > order.length
    ? source
    : new Distinct(source, order, distinctColumns);
}

function openBranch(
  shape: Shape,
  { equalities, columns, paths }: Branch,
  ranges: readonly IndexRange[],
  reading: Reading,
): Source {
  const scanned = columns.filter(({ constant }) => constant === undefined);
  const [leading = ANYTHING, ...later] = [...scanned.map(({ intervals }) => intervals), paths];
  const isEmpty = later.some((intervals) => intervals.length === 0);
  const mayMeetNull = scanned.length > 0 || equalities.some(({ value }) => value === Rank.null);
  const scans = ranges.map(
    (range) => new IndexScan(reading, range, isEmpty ? [] : leading, mayMeetNull && !shape.emptyListIsNull),
  );

  let source: Source = scans.length === 1 ? scans[0]! : new Zigzag(scans, reading.reader.seekCost);
  if (later.some((intervals) => intervals !== ANYTHING)) source = new Within(source, scanned, paths);
  return scanned.length < columns.length ? new WithConstants(source, columns) : source;
}

async function addOverflow(paths: Set<Bytes>, table: Bytes, { reader }: Reading): Promise<void> {
  if ((await getOne(reader, table, OVERFLOW_SIGN)) === undefined) return;
  for await (const rows of pagesOf(reader, table, { from: OVERFLOW_SIGN + NEXT, to: LAST })) {
    for (const { key } of rows) paths.add(key);
  }
}
