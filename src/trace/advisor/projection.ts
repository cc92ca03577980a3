// Pattern 3: whole entities loaded for a field or two. Only the model library can tell which fields were read.
import { KEY_PROPERTY } from "../../data/names.js";
import { describeIndex, type IndexDefinition } from "../../index/definition.js";
import { formatIndexEntry } from "../../index/file/format.js";
import { counted } from "../../protocol/words.js";
import { MIN_PROJECTED_ENTITIES } from "../limits.js";
import { billed } from "../prices.js";
import type { AppField, RecordedQuery } from "../record.js";
import type { Advice, Billed } from "../report.js";
import type { KindUsage } from "../usage.js";
import { listed, perMillion } from "../words.js";
import { groupBy, identifier, saving, stepsOf, sum, type Scene } from "./rule.js";

const MAX_FIELDS = 2;

export function* loadForOneField({ calls, usage }: Scene): Iterable<Advice> {
  const written = new Set(calls.flatMap(({ call }) => (call.name === "Commit" ? call.kinds : [])));
  const loads = groupBy(calls, ({ call: { query } }) =>
    query?.resultType === "full" && query.kind && query.rows?.returned ? query.shape : undefined,
  );
  for (const [shape, events] of loads) {
    const { call, app } = events[0]!;
    const query = call.query!;
    const kind = query.kind!;
    const rows = sum(events, ({ call }) => call.query!.rows!.returned);
    if (rows < MIN_PROJECTED_ENTITIES || written.has(kind) || query.branches > 1 || query.distinct) continue;
    if (events.some(({ app }) => !app?.fields)) continue;
    const fields = [...new Map(events.flatMap(({ app }) => app!.fields!.read).map((it) => [it.name, it])).values()];
    const isFixed = ({ storedAs }: AppField): boolean => equalitiesOf(query).includes(storedAs);
    if (fields.length === 0 || fields.length > Math.min(MAX_FIELDS, app!.fields!.total / 2)) continue;
    if (fields.some((field) => !field.projectable || isFixed(field))) continue;

    const known = usage.of(call, kind);
    const index = indexFor(query, fields);
    const isNew = index !== undefined && !known?.composites.has(describeIndex(index)) && !isScanned(index, query);
    const unindexed = fields.filter(({ indexed }) => !indexed);
    const upkeep = billed({
      classic: { writes: known ? addedWrites(known, isNew ? index : undefined, unindexed) : 0 },
    });
    if (upkeep.cost.classic >= gainOf(known?.loads.get(shape)?.entities ?? rows, 0).cost.classic) continue;

    const saved = gainOf(rows, events.length);
    const names = fields.map(({ name }) => name);
    const perInsert = Number(isNew) + 2 * unindexed.length;
    const needs = [
      ...(unindexed.length > 0 ? [`${listed(unindexed.map(({ name }) => name))} indexed`] : []),
      ...(isNew ? [`the index ${describeIndex(index)}`] : []),
    ];
    yield {
      pattern: 3,
      title: `Project ${listed(names)} instead of loading ${kind}`,
      problem:
        `${counted(rows, "whole entity", "whole entities")} were loaded, and only ${listed(names)} was read. A projection ` +
        `pays a small operation a row in place of a read. The difference is ${perMillion(saved)}.`,
      fix:
        `Select only ${listed(names)}. ` +
        (perInsert === 0 ? "The index that it needs is there already." : weigh(needs, perInsert, saved, upkeep)),
      code: `await ${identifier(kind)}.query().select(${names.map((name) => JSON.stringify(name)).join(", ")}).all();`,
      saving: saved,
      index: isNew ? { yaml: formatIndexEntry(index), ...upkeep } : undefined,
      steps: stepsOf(events),
    };
  }
}

/** Today a projection pays one read for the query, which a query for entities does not. */
function gainOf(rows: number, queries: number): Advice["saving"] {
  return saving({ classic: { reads: rows, small: -rows }, current: { reads: rows - queries, small: -rows } });
}

function weigh(needs: readonly string[], perInsert: number, saved: Billed, upkeep: Billed): string {
  const inserts = Math.floor(saved.cost.classic / billed({ classic: { writes: perInsert } }).cost.classic);
  return (
    `That needs ${needs.join(", and ")}, which adds ${counted(perInsert, "write")} to each insert and delete: ` +
    `${upkeep.operations.classic.writes.toLocaleString("en-US")} to the writes seen so far. ` +
    `At 2013's prices, one such request pays for ${counted(inserts, "insert")}.`
  );
}

function equalitiesOf({ filter }: RecordedQuery): string[] {
  return filter[0]!.flatMap(({ name, operator }) => (operator === "=" ? name : [])).sort();
}

/** The composite index that the projection needs, unless a built-in one will do. */
function indexFor(query: RecordedQuery, fields: readonly AppField[]): IndexDefinition | undefined {
  const { kind = "", ancestor, order, filter } = query;
  const names = new Set([
    ...equalitiesOf(query),
    ...[...order, ...filter[0]!].map(({ name }) => name),
    ...fields.map(({ storedAs }) => storedAs).sort(),
  ]);
  if (!order.some(({ name }) => name === KEY_PROPERTY)) names.delete(KEY_PROPERTY);
  const columns = [...names].map((name) => order.find((it) => it.name === name) ?? { name, descending: false });
  return columns.length > 1 || ancestor ? { kind, ancestor, columns } : undefined;
}

function isScanned({ columns }: IndexDefinition, { indexes }: RecordedQuery): boolean {
  return indexes.some((index) => columns.every(({ name }) => index.columns.some((column) => column.name === name)));
}

/** What the kind's writes so far would have cost more. An update is taken to change any value that it might have. */
function addedWrites(usage: KindUsage, index: IndexDefinition | undefined, unindexed: readonly AppField[]): number {
  const { whole, updated, properties } = usage;
  const changesOf = (name: string): number =>
    unindexed.some(({ storedAs }) => storedAs === name)
      ? updated
      : Math.max(Math.ceil(((properties.get(name)?.writes ?? 0) - 2 * whole) / 4), 0);
  const composite = index
    ? whole +
      2 *
        Math.min(
          updated,
          sum(index.columns, ({ name }) => changesOf(name)),
        )
    : 0;
  return composite + unindexed.length * (2 * whole + 4 * updated);
}
