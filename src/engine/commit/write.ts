// The part of a commit that runs inside the store's update: it reads the entities, applies the mutations, and writes
// the entities, their index rows and their history.
import { topLevel } from "../../data/canonical.js";
import { addressId, type Key } from "../../data/key.js";
import type { Database } from "../../data/partition.js";
import { propertiesOf, stampAt } from "../../data/record.js";
import { excessOf } from "../../index/entries.js";
import { IndexWriter } from "../../index/index-writer.js";
import { revisionOf } from "../../index/revision.js";
import { entityTable, groupTable } from "../../index/tables.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import type { Batch } from "../../store/store.js";
import type { Context } from "../context.js";
import { recordChanges } from "../history.js";
import { allocateIds } from "../ids.js";
import { readRecords } from "../records.js";
import { groupsOf } from "../transactions/groups.js";
import { Change } from "./change.js";
import type { Mutation } from "./mutation.js";
import { Tally } from "./tally.js";

/** How many entities to handle between looks at the clock. */
const STRIDE = 16;

export interface Outcome {
  readonly change: Change;
  /** Nothing if the mutation was skipped for a conflict. */
  readonly transformResults: readonly Bytes[] | undefined;
}

export interface Written {
  readonly time: number;
  /** One for each mutation. */
  readonly outcomes: readonly Outcome[];
  /** One for each entity that is now different. */
  readonly changes: readonly Change[];
  /** One for each kind that has such entities. */
  readonly tallies: readonly Tally[];
  readonly historyBytes: number;
}

/** `given` has the key of each mutation. Those that are incomplete get their ids here. */
export async function writeMutations(
  context: Context,
  batch: Batch,
  database: Database,
  mutations: readonly Mutation[],
  given: readonly Key[],
  call: Call,
): Promise<Written> {
  const { time } = batch;
  const keys = given.every(({ complete }) => complete)
    ? given
    : await completeKeys(context, batch, database, given, call);
  const records = await readRecords(batch, keys);
  const place = topLevel(database, context.rules);
  const outcomes: Outcome[] = [];
  for (const [i, mutation] of mutations.entries()) {
    const change = outcomes[mutation.first]?.change ?? new Change(keys[i]!, records[i]);
    const transformResults: Bytes[] | undefined = change.apply(mutation) ? [] : undefined;
    outcomes.push({ change, transformResults });
    if (mutation.mask && call.isPauseDue()) await call.pause();
    for (const transform of transformResults ? mutation.transforms : []) {
      transformResults?.push(change.transform(transform, time));
      if (call.isPauseDue()) await call.pause();
    }
  }

  const now = stampAt(time);
  const changes: Change[] = [];
  for (let i = 0; i < mutations.length; i++) {
    if (i % STRIDE === STRIDE - 1 && call.isPauseDue()) await call.pause();
    const { change } = outcomes[i]!;
    if (mutations[i]!.first === i && change.finish(now, place)) changes.push(change);
  }

  const tallies: Tally[] = [];
  let historyBytes = 0;
  for (const ofKind of byKind(changes)) {
    const { partition, kind } = ofKind[0]!.key;
    tallies.push(await writeKind(context, batch, ofKind, call));
    historyBytes += recordChanges(
      batch,
      partition,
      kind,
      ofKind.map(({ key, earlier }) => ({ path: key.path, earlier })),
    );
  }
  if (context.rules.entityGroups) {
    for (const { partition, path } of groupsOf(keys).values()) batch.put(groupTable(partition), path, String(time));
  }
  return { time, outcomes, changes, tallies, historyBytes };
}

async function completeKeys(
  { idPolicy }: Context,
  batch: Batch,
  database: Database,
  keys: readonly Key[],
  call: Call,
): Promise<Key[]> {
  const taken = new Set(keys.filter(({ complete }) => complete).map(addressId));
  const incomplete = keys.filter(({ complete }) => !complete);
  const allocated = await allocateIds(batch, database, idPolicy, incomplete, call, taken);
  let next = 0;
  return keys.map((key) => (key.complete ? key : allocated[next++]!));
}

function byKind(changes: readonly Change[]): Iterable<readonly Change[]> {
  const first = changes[0]?.key;
  if (first && changes.every(({ key }) => key.kind === first.kind && key.partition === first.partition))
    return [changes];
  const groups = new Map<string, Change[]>();
  for (const change of changes) {
    const id = change.key.partition.id + change.key.kind;
    if (!groups.get(id)?.push(change)) groups.set(id, [change]);
  }
  return groups.values();
}

/** Writes changes that share a partition and a kind. */
async function writeKind(context: Context, batch: Batch, changes: readonly Change[], call: Call): Promise<Tally> {
  const { partition, kind } = changes[0]!.key;
  const indexes = await context.indexes.catalogue.of(batch, partition, kind);
  const writer = new IndexWriter(batch, partition, kind, indexes);
  const table = entityTable(partition);
  const { rules } = context;
  const tally = new Tally(partition.namespaceId, kind, indexes, rules);
  for (let i = 0; i < changes.length; i++) {
    if (i % STRIDE === STRIDE - 1 && call.isPauseDue()) await call.pause();
    const change = changes[i]!;
    const { key, earlier, record } = change;
    const old = earlier === undefined ? undefined : propertiesOf(earlier);
    const next = record === undefined ? undefined : propertiesOf(record);
    const { before, after, omittedBytes } = revisionOf(key.path, old, next, indexes);
    // The bytes left out overstate their entries, so only the whole entity can be refused.
    if (after && excessOf(key, after, omittedBytes, indexes, rules)) {
      const excess = excessOf(key, change.after!, 0, indexes, rules);
      if (excess) throw excess;
    }
    if (record === undefined) batch.delete(table, key.path);
    else batch.put(table, key.path, record);
    writer.update(before, after);
    tally.add(before, after, next?.length ?? 0);
  }
  return tally;
}
