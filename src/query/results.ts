// Turns rows into encoded EntityResults.
import { sortByName } from "../data/canonical.js";
import { toProjectedValue } from "../data/index-value.js";
import { writeKey } from "../data/key.js";
import { endOfValue, invert } from "../data/ordering.js";
import { selectMasked, type Mask } from "../data/property-path.js";
import { bareResult, withProperties, type EntityRecord } from "../data/record.js";
import { joinEntity, type Property } from "../data/value.js";
import { entityTable } from "../index/tables.js";
import { encodeUtf8, type Bytes } from "../protocol/bytes.js";
import { pathIn, type Order } from "./order.js";
import type { Query } from "./query.js";
import type { Reading, Row } from "./scan/source.js";

export function applyMask(record: EntityRecord, mask: Mask | undefined): Bytes {
  return mask ? withProperties(record, (properties) => selectMasked(properties, mask)) : record;
}

/** The results of the first rows. Once they pass `maxBytes` it may leave out the rest. */
export async function resultsOf(
  rows: readonly Row[],
  query: Query,
  order: Order,
  reading: Reading,
  maxBytes: number,
): Promise<Bytes[]> {
  if (query.resultType !== "full") return rows.map(({ position }) => bareResult(project(position, query, order)));
  const paths = rows.map(({ position }) => pathIn(position, order));
  const records = await reading.records(entityTable(query.partition), paths, maxBytes);
  if (records.includes(undefined)) throw new Error("An index row has no entity. Run `kindred check`.");
  return records as EntityRecord[];
}

/** The encoded Entity that a position holds: its key, and its projected values. */
export function project(
  position: Bytes,
  { partition, projection }: Query,
  order: Order,
  extra: Property[] = [],
): Bytes {
  const properties: Property[] = [];
  let at = 0;
  for (const { name, descending } of order) {
    const start = at;
    at = endOfValue(position, at, descending);
    if (!projection.includes(name)) continue;
    const cell = position.slice(start, at);
    properties.push({ name: encodeUtf8(name), value: toProjectedValue(descending ? invert(cell) : cell) });
  }
  return joinEntity(
    writeKey(partition, position.slice(at)),
    extra.length > 0 ? sortByName([...properties, ...extra]) : properties,
  );
}
