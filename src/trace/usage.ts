// Which indexes are written and which are read. It outlasts the traces, since a query may be rare and still matter.
import { describeIndex } from "../index/definition.js";
import type { Fingerprint, RecordedCall, RecordedIndex, RecordedQuery } from "./record.js";

const MAX_ENTRIES = 5000;
/** So many different values, each found on one entity alone, show that a property is unique. */
export const ENOUGH_VALUES = 5;

export class IndexUsage {
  /** Entries added or removed. */
  writes = 0;
  /** For a property, the queries that name it; for a composite index, those that scanned it. */
  queries = 0;
}

export class PropertyUsage extends IndexUsage {
  /** Whether a composite index has it as a column, and so needs it indexed. */
  inComposite = false;
  /** Whether the latest put that touched its index took it out. */
  isDropped = false;
  /** Of the queries that sought entities by this property alone: whether one met several, and the values that met one. */
  isShared = false;
  readonly soleValues: Fingerprint[] = [];
}

class Loads {
  entities = 0;
}

export class KindUsage {
  /** Entities created or deleted. */
  whole = 0;
  updated = 0;
  /** The most properties that an entity had. */
  width = 0;
  queries = 0;
  readonly properties = new Map<string, PropertyUsage>();
  /** By their descriptions. */
  readonly composites = new Map<string, IndexUsage>();
  /** How many whole entities the queries of each shape have returned. */
  readonly loads = new Map<Fingerprint, Loads>();
}

/** What other calls have shown about a property that one call touches. */
export type Known = readonly [kind: string, name: string, isShared: boolean];

export class Usage {
  /** By project and kind. */
  readonly projects = new Map<string, Map<string, KindUsage>>();
  #entries = 0;

  of({ place }: Pick<RecordedCall, "place">, kind: string): KindUsage | undefined {
    return place && this.projects.get(place.project)?.get(kind);
  }

  add(call: RecordedCall): void {
    const { query, changes = [] } = call;
    if (query?.kind) this.#addQuery(this.#kind(call, query.kind), query);
    for (const { kind, whole, updated, width, byProperty, byComposite } of changes) {
      const usage = this.#kind(call, kind);
      usage.whole += whole;
      usage.updated += updated;
      usage.width = Math.max(usage.width, width);
      for (const [name, entries, isDropped] of byProperty) {
        const property = this.#property(usage, name);
        property.writes += entries;
        if (width > 0 || isDropped) property.isDropped = isDropped;
      }
      for (const [index, entries] of byComposite) this.#composite(usage, index).writes += entries;
    }
  }

  /** The call's properties that have been queried, for a client that keeps a `Usage` of its own calls. */
  knownOf(call: RecordedCall): Known[] {
    const { query, changes = [] } = call;
    const touched = changes.flatMap(({ kind, byProperty }) => byProperty.map(([name]) => [kind, name] as const));
    if (query?.kind && query.soughtBy) touched.push([query.kind, query.soughtBy]);
    return touched.flatMap(([kind, name]): Known[] => {
      const property = this.of(call, kind)?.properties.get(name);
      return property?.queries ? [[kind, name, property.isShared]] : [];
    });
  }

  learn(call: RecordedCall, known: readonly Known[]): void {
    for (const [kind, name, isShared] of known) {
      const property = this.#property(this.#kind(call, kind), name);
      property.queries ||= 1;
      property.isShared ||= isShared;
    }
  }

  #addQuery(usage: KindUsage, query: RecordedQuery): void {
    usage.queries++;
    const names = new Set(query.projection);
    for (const { name } of query.order) names.add(name);
    for (const branch of query.filter) for (const { name } of branch) names.add(name);
    for (const name of names) this.#property(usage, name).queries++;
    for (const index of query.indexes) if (index.composite) this.#composite(usage, index).queries++;

    const { soughtBy, rows, operands } = query;
    if (!rows?.returned) return;
    if (query.resultType === "full") this.#entry(usage.loads, query.shape, Loads).entities += rows.returned;
    if (soughtBy === undefined) return;
    const property = this.#property(usage, soughtBy);
    const { soleValues } = property;
    if (rows.more || rows.returned > 1) property.isShared = true;
    else if (soleValues.length < ENOUGH_VALUES && !soleValues.includes(operands)) soleValues.push(operands);
  }

  #kind({ place }: RecordedCall, kind: string): KindUsage {
    return this.#entry(this.#entry(this.projects, place!.project, Map<string, KindUsage>), kind, KindUsage);
  }

  #property({ properties }: KindUsage, name: string): PropertyUsage {
    return this.#entry(properties, name, PropertyUsage);
  }

  #composite(usage: KindUsage, index: RecordedIndex): IndexUsage {
    const description = describeIndex(index);
    if (!usage.composites.has(description)) {
      for (const { name } of index.columns) this.#property(usage, name).inComposite = true;
    }
    return this.#entry(usage.composites, description, IndexUsage);
  }

  /** Once the table is full, new entries are thrown away, so that those it has stay complete. */
  #entry<Name, T>(map: Map<Name, T>, name: Name, Entry: new () => T): T {
    let entry = map.get(name);
    if (entry) return entry;
    entry = new Entry();
    if (this.#entries++ < MAX_ENTRIES) map.set(name, entry);
    return entry;
  }
}
