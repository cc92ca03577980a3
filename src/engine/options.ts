export interface EngineOptions {
  /** `"memory"`, or the folder that holds the data. */
  readonly store: string;
  /** Whose rules apply: today's Datastore (the default), or App Engine's. */
  readonly mode?: "current" | "classic";
  /** In current mode, whether transactions wait for each other (the default) or abort at commit. */
  readonly concurrencyMode?: "pessimistic" | "optimistic";
  /** The chance, from 0 to 1, that a write shows in global queries at once. Below 1 implies classic mode. */
  readonly consistency?: number;
  /** An index.yaml or datastore-indexes.xml. It need not exist yet. */
  readonly indexFile?: string;
  /** Refuse a query whose composite index is not declared, and never edit the index file. */
  readonly requireIndexes?: boolean;
  /** How commits choose ids: as production does (the default), or 1, 2, 3. */
  readonly autoIdPolicy?: "scattered" | "sequential";
  /** Takes one line for the operator: an index was added, the index file is broken. */
  readonly log?: (message: string) => void;
}
