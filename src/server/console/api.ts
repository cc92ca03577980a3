// The JSON that the console's pages and its routes exchange. The web app imports these types, so this file imports nothing.

// Datastore v1 messages, as proto3 JSON.

export interface PartitionId {
  readonly projectId?: string;
  readonly databaseId?: string;
  readonly namespaceId?: string;
}

export interface PathElement {
  readonly kind: string;
  readonly id?: string;
  readonly name?: string;
}

export interface Key {
  readonly partitionId?: PartitionId;
  readonly path?: readonly PathElement[];
}

/** A string spells what JSON has no number for: NaN, the infinities and -0. */
export type Double = number | string;

export interface Value {
  readonly nullValue?: null;
  readonly booleanValue?: boolean;
  readonly integerValue?: string;
  readonly doubleValue?: Double;
  readonly timestampValue?: string;
  readonly stringValue?: string;
  readonly blobValue?: string;
  readonly keyValue?: Key;
  readonly geoPointValue?: { readonly latitude?: Double; readonly longitude?: Double };
  readonly arrayValue?: { readonly values?: readonly Value[] };
  readonly entityValue?: Entity;
  readonly meaning?: number;
  readonly excludeFromIndexes?: boolean;
  /** Only in a row, on a value that was cut short: how many bytes, elements or properties the whole has. */
  readonly fullLength?: number;
}

export interface Entity {
  readonly key?: Key;
  readonly properties?: Readonly<Record<string, Value>>;
}

// The console's own.

export interface ServerInfo {
  readonly mode: "current" | "classic";
  readonly durable: boolean;

  /** That of `--project`. */
  readonly project?: string;
}

export type NameLevel = "projects" | "databases" | "namespaces" | "kinds";

export interface Names {
  readonly names: readonly string[];
  readonly more: boolean;
}

export interface Weight {
  /** As Datastore counts them for its limit. */
  readonly bytes: number;
  /** What inserting or deleting the entity costs under the classic price table. */
  readonly writes: number;
}

/** An entity as the grid shows it, with its long values cut short. An aggregation's result is a row without a key. */
export interface Row extends Entity {
  /** Both are absent from the result of a projection or a keys-only query. */
  readonly version?: string;
  readonly weight?: Weight;
  /** Whether it has further properties, which were left out. */
  readonly hasMoreProperties?: boolean;
}

export interface QueryRequest {
  /** A RunQueryRequest, with a `query` or a `gqlQuery`. */
  readonly request: object;
}

export interface PageRequest extends QueryRequest {
  readonly size: number;
  /** Where an earlier page ended. */
  readonly cursor?: string;
  /** How many of the query's results precede the page. Without a cursor, they are skipped by offset. */
  readonly position?: number;
}

export interface IndexShape {
  readonly kind: string;
  readonly ancestor: boolean;
  readonly columns: readonly { readonly name: string; readonly descending: boolean }[];
}

export interface Explanation {
  readonly indexes: readonly string[];
  /** Absent if the page took several batches, since the engine reports on one. */
  readonly scanned?: { readonly indexRows: number; readonly entities: number };
  readonly milliseconds: number;
  /** Under each price table. */
  readonly operations: Readonly<Record<"classic" | "current", { readonly reads: number; readonly small: number }>>;
}

export interface Page {
  readonly rows: readonly Row[];
  /** Absent from the last page. */
  readonly cursor?: string;
  readonly explanation?: Explanation;
  /** Set, with no rows, if the query was refused for want of this index. */
  readonly missingIndex?: { readonly definition: IndexShape; readonly yaml: string };
}

export type Comparison = "=" | "!=" | "<" | "<=" | ">" | ">=";

export interface ScanCondition {
  readonly name: string;
  readonly operator: Comparison | "contains" | "missing";
  readonly value: Value;
}

export interface ScanRequest extends QueryRequest {
  readonly conditions: readonly ScanCondition[];
  readonly size: number;
  readonly cursor?: string;
}

/** One short stretch of a scan. */
export interface ScanStep extends Pick<Page, "rows" | "cursor"> {
  readonly scanned: number;
}

export interface IndexSize {
  readonly rows: number;
  /** Of the rows as they are stored, before compression. */
  readonly bytes: number;
}

export interface IndexText {
  /** As the traces name it. */
  readonly name: string;
  /** Its entry for index.yaml. */
  readonly yaml: string;
}

// Queues. Times are milliseconds since 1970.

export interface QueueView {
  readonly name: string;
  readonly state: "running" | "paused" | "disabled";
  readonly mode: "push" | "pull";
  /** Attempts a second. */
  readonly rate: number;
  readonly bucketSize: number;
  readonly maxConcurrent: number;
  readonly target?: string;
  readonly retry: {
    readonly maxAttempts: number;
    readonly minBackoffSeconds: number;
    readonly maxBackoffSeconds: number;
  };
  readonly pending: number;
  readonly running: number;
  readonly failed: number;
  /** When the first pending task is or was due. */
  readonly oldestDue?: number;
}

export interface QueueList {
  readonly queues: readonly QueueView[];
  /** Each count stops here. */
  readonly maxCount: number;
}

export type TaskState = "pending" | "running" | "failed";

export interface TaskSummary {
  readonly name: string;
  readonly state: TaskState;
  /** A method and a URL, or a handler's name. */
  readonly target: string;
  readonly eta: number;
  readonly created: number;
  readonly attempts: number;
  readonly lastFailure?: { readonly at: number; readonly status?: number; readonly error?: string };
}

export interface TaskList {
  readonly tasks: readonly TaskSummary[];
  /** The `after` of the next page, if there may be one. */
  readonly next?: string;
}

export interface TaskDetail extends TaskSummary {
  readonly headers: readonly (readonly [name: string, value: string])[];
  /** In Base64. */
  readonly body: string;
}
