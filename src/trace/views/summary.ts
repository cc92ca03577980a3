// One line about a call.
import { KEY_PROPERTY } from "../../data/names.js";
import { counted } from "../../protocol/words.js";
import type { RecordedCall, RecordedQuery } from "../record.js";

export function summaryOf({ name, kinds, count, found, query }: RecordedCall): string {
  if (query) return name === "RunQuery" ? queryText(query) : `AGGREGATE OVER (${queryText(query)})`;
  if (count === 0) return "";
  const things =
    name === "Commit"
      ? counted(count, "entity", "entities")
      : counted(count, name.startsWith("taskqueue.") ? "task" : "key");
  return (kinds.length > 0 ? `${kinds.join(", ")}: ` : "") + things + (found === undefined ? "" : `, ${found} found`);
}

/** Like GQL, with `?` for each value. */
function queryText(query: RecordedQuery): string {
  const { kind, resultType, projection, order, limit, offset } = query;
  const selected = { full: "*", keys: KEY_PROPERTY, projection: projection.join(", ") }[resultType];
  const conditions = [query.ancestor && `${KEY_PROPERTY} HAS ANCESTOR ?`, filterText(query)].filter(Boolean);
  const clauses = [
    `SELECT ${query.distinct ? "DISTINCT " : ""}${selected}`,
    kind && `FROM ${kind}`,
    conditions.length > 0 && `WHERE ${conditions.join(" AND ")}`,
    order.length > 0 &&
      `ORDER BY ${order.map(({ name, descending }) => name + (descending ? " DESC" : "")).join(", ")}`,
    limit !== undefined && `LIMIT ${limit}`,
    (query.hasCursor || offset > 0) && `OFFSET ${[query.hasCursor && "@cursor", offset].filter(Boolean).join(" + ")}`,
  ];
  return clauses.filter(Boolean).join(" ");
}

function filterText({ filter, branches }: RecordedQuery): string {
  const texts = filter.map((branch) => branch.map(({ name, operator }) => `${name} ${operator} ?`).join(" AND "));
  if (branches === 1) return texts[0]!;
  return `(${[...texts, ...(branches > filter.length ? [`${branches - filter.length} more alike`] : [])].join(" OR ")})`;
}
