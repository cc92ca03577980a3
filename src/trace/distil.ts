// Makes the record of a call from the engine's account of it. This runs for every call, so it only copies fields.
import { Rank } from "../data/ordering.js";
import { groupOf } from "../data/path.js";
import type {
  Activity,
  AskedQuery,
  CompositeIndex,
  KindActivity,
  QueryActivity,
  TouchedKey,
} from "../protocol/activity.js";
import { toBytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import { TASK_NAMESPACE } from "../protocol/tasks.js";
import type { Fingerprint, Place, RecordedCall, RecordedChange, RecordedIndex, RecordedQuery } from "./record.js";
import { copyName, fingerprint } from "./scrub.js";

/** The most that one record lists. */
const MAX_KEYS = 500;
const MAX_KINDS = 20;
const MAX_PROPERTIES = 100;

const NONE: readonly never[] = [];
const IDENTIFYING_RANKS: readonly string[] = [Rank.string, Rank.integer, Rank.key];

/** @param isGrouped Whether the call is one of a request's, whose keys can be compared. */
export function distil(
  name: string,
  { activity, bill }: Pick<Call, "activity" | "bill">,
  start: number,
  end: number,
  error: string | undefined,
  isGrouped: boolean,
): RecordedCall {
  const keys = activity?.keys;
  const transaction = transactionOf(activity?.transaction);
  const query = activity?.query && distilQuery(activity.query);
  const compared = isGrouped || transaction ? keys : undefined;
  const first = activity?.changes && compared?.[0];
  return {
    name,
    start,
    ms: Math.max(end - start, 0),
    error,
    bill,
    place: activity && placeOf(keys?.[0]?.partition ?? activity.place),
    kinds: keys ? kindsOf(keys) : query?.kind ? [query.kind] : NONE,
    count: keys?.length ?? 0,
    found: activity?.found,
    transaction,
    sees: activity?.sees,
    keys: compared && (compared.length > MAX_KEYS ? compared.slice(0, MAX_KEYS) : compared).map(fingerprintOf),
    group: first && fingerprintOf({ ...first, path: groupOf(first.path) }),
    query,
    changes: activity?.changes?.filter(isUsers).slice(0, MAX_KINDS).map(distilChange),
    serial: 0,
    spanId: undefined,
    turn: undefined,
    values: undefined,
  };
}

const fingerprintOf = ({ partition, path }: TouchedKey): Fingerprint => fingerprint(path, fingerprint(partition.id));

export function transactionOf(id: Activity["transaction"]): RecordedCall["transaction"] {
  return id === undefined ? undefined : id.length && fingerprint(typeof id === "string" ? id : toBytes(id));
}

/** An upper estimate of the memory that a record takes. */
export function sizeOf({ kinds, keys, query, changes, values }: RecordedCall): number {
  let bytes = 500 + 16 * (keys?.length ?? 0);
  for (const kind of kinds) bytes += sizeOfName(kind);
  if (query) {
    bytes += 400;
    for (const branch of query.filter) for (const { name } of branch) bytes += sizeOfName(name);
    for (const { name } of query.order) bytes += sizeOfName(name);
    for (const name of query.projection) bytes += sizeOfName(name);
    bytes += 200 * query.indexes.length;
  }
  for (const { byProperty, byComposite } of changes ?? NONE) {
    bytes += 200 + 100 * byComposite.length;
    for (const [name] of byProperty) bytes += sizeOfName(name);
  }
  if (values) bytes += 1500 + (values.request?.length ?? 0) + (values.reply?.length ?? 0);
  return bytes;
}

const sizeOfName = (name: string): number => 100 + 2 * name.length;

// One call nearly always has the place and the kind of the one before, so their records share them.
let latestPlace: Place | undefined;
let latestKinds: readonly string[] = NONE;

function placeOf({ projectId, databaseId, namespaceId }: Activity["place"]): Place {
  const latest = latestPlace;
  if (latest?.project === projectId && latest.database === databaseId && latest.namespace === namespaceId)
    return latest;
  const namespace = namespaceId && copyName(namespaceId);
  return (latestPlace = { project: copyName(projectId), database: copyName(databaseId), namespace });
}

function kindsOf(keys: readonly TouchedKey[]): readonly string[] {
  if (latestKinds.length === 1 && keys.length > 0 && keys.every(({ kind }) => kind === latestKinds[0]))
    return latestKinds;
  return (latestKinds = [...new Set(keys.map(({ kind }) => kind))].slice(0, MAX_KINDS).map(copyName));
}

function distilQuery({ asked, window, ranges, rows }: QueryActivity): RecordedQuery {
  const kind = asked.kind && copyName(asked.kind);
  let operands = fingerprint(asked.ancestor ?? "");
  let shape = fingerprint(asked.kind ?? "", asked.ancestor === undefined ? 0 : 1);
  for (const branch of asked.branches) {
    for (const { name, operator, value } of branch) {
      operands = fingerprint(value, operands);
      shape = fingerprint(operator, fingerprint(name, shape));
    }
  }
  for (const { name, descending } of asked.explicitOrder) shape = fingerprint(name, shape + Number(descending));
  const filter = distinctBy(asked.branches, (branch) => branch.map(({ name, operator }) => name + operator).join()).map(
    (branch) => branch.map(({ name, operator }) => ({ name: copyName(name), operator })),
  );
  const scanned = distinctBy(ranges?.length === 1 ? ranges[0]! : (ranges?.flat() ?? NONE), ({ index }) =>
    index && "name" in index ? index.name : index,
  );
  return {
    kind,
    ancestor: asked.ancestor !== undefined,
    filter,
    branches: asked.branches.length,
    order: asked.explicitOrder.map(copyColumn),
    projection: asked.projection.map(copyName),
    resultType: asked.resultType,
    distinct: asked.distinctColumns !== undefined,
    hasCursor: window.start !== undefined,
    offset: window.offset,
    limit: window.limit === Infinity ? undefined : window.limit,
    shape,
    operands,
    soughtBy: seeksOneValue(asked) && !window.start && window.offset === 0 ? filter[0]![0]!.name : undefined,
    indexes: scanned.map(({ index }) =>
      index && "columns" in index
        ? compositeOf(index)
        : { kind: kind ?? "", ancestor: false, columns: index ? [copyColumn(index)] : NONE, composite: false },
    ),
    rows,
  };
}

function seeksOneValue({ kind, ancestor, branches, explicitOrder }: AskedQuery): boolean {
  const only = branches.length === 1 && branches[0]!.length === 1 ? branches[0]![0]! : undefined;
  if (only?.operator !== "=" || kind === undefined || ancestor !== undefined || explicitOrder.length > 0) return false;
  return only.name === "__key__" || IDENTIFYING_RANKS.includes(only.value[0]!);
}

function distinctBy<T>(items: readonly T[], identity: (item: T) => unknown): readonly T[] {
  return items.length < 2 ? items : [...new Map(items.map((item) => [identity(item), item])).values()];
}

type Column = CompositeIndex["columns"][number];

const copyColumn = ({ name, descending }: Column): Column => ({ name: copyName(name), descending });

const composites = new WeakMap<CompositeIndex, RecordedIndex>();

function compositeOf(index: CompositeIndex): RecordedIndex {
  let copy = composites.get(index);
  if (!copy) {
    const { kind, ancestor, columns } = index;
    composites.set(
      index,
      (copy = { kind: copyName(kind), ancestor, columns: columns.map(copyColumn), composite: true }),
    );
  }
  return copy;
}

/** What tasks index is not for users to choose. */
const isUsers = ({ namespace }: KindActivity): boolean => namespace !== TASK_NAMESPACE;

function distilChange(change: KindActivity): RecordedChange {
  const { kind, whole, updated, width, byProperty, byComposite, dropped } = change;
  const properties: [string, number, boolean][] = [];
  for (const [name, entries] of byProperty) {
    if (properties.push([copyName(name), entries, dropped?.has(name) ?? false]) === MAX_PROPERTIES) break;
  }
  return {
    kind: copyName(kind),
    whole,
    updated,
    width,
    byProperty: properties,
    byComposite:
      byComposite.size === 0 ? NONE : [...byComposite].map(([index, entries]) => [compositeOf(index), entries]),
  };
}
