import type { Address } from "../../data/key.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Shape } from "../../query/shape.js";
import type { Range } from "../../store/store.js";
import { Turns } from "../../store/turns.js";

/** A range of a query's rows. */
export interface ScanRange extends Range {
  readonly shape: Shape;
}

/** A range that a transaction has seen, as of `time`. */
export interface ScanRead extends ScanRange {
  readonly ancestor: Bytes | undefined;
  readonly time: number;
}

/** An entity or an entity group that a transaction has seen. The version is 0 for one that was missing. */
export interface VersionRead extends Address {
  readonly version: number;
}

/** All that a commit has to validate, as plain data. */
export interface ReadSet {
  /** By address id. */
  readonly keys: Map<Bytes, VersionRead>;
  readonly scans: ScanRead[];
  /** The roots of the entity groups that were touched, by address id. Classic mode only. */
  readonly groups: Map<Bytes, VersionRead>;
}

/** Decides who waits for whom: the younger for the older. */
export interface Age {
  /** When the first attempt began. */
  readonly born: number;
  readonly sequence: number;
}

export function isOlder(a: Age, b: Age): boolean {
  return a.born < b.born || (a.born === b.born && a.sequence < b.sequence);
}

export function oldestFirst(transactions: Transaction[]): Transaction[] {
  return transactions.sort((a, b) => (isOlder(a.age, b.age) ? -1 : 1));
}

export class Transaction {
  readonly reads: ReadSet = { keys: new Map(), scans: [], groups: new Map() };
  /** While a query runs, all of its rows are locked. Only then is it known how far it read. */
  runningScan: ScanRange | undefined = undefined;
  /** Its calls run one at a time, since a read may move its snapshot. */
  readonly turns = new Turns();
  /** `committing` has passed validation and waits for the disk. `aborted` has lost, but its client is yet to end it. */
  state: "open" | "committing" | "aborted" | "ended" = "open";
  /** Whether calls on different servers have read at different times. Then even a commit without writes is validated. */
  isTorn = false;
  /** Whether it is no client's, and only keeps the place of a commit that waits on a shared store. */
  isPlace = false;
  /** Whether an entity that it read has since been written with the same content, which leaves the version as it was. */
  hasLostToRewrite = false;
  /** What it failed validation over, if it did. */
  lostOn: Bytes | undefined = undefined;
  /** Infinity while one of its calls runs. */
  idleSince: number;
  /** Resolves when it holds nothing any longer. */
  readonly released: Promise<void>;
  release!: () => void;

  /** @param time The snapshot that it reads. */
  constructor(
    readonly id: Bytes,
    readonly databaseId: Bytes,
    readonly readOnly: boolean,
    readonly age: Age,
    readonly isRetry: boolean,
    public time: number,
    readonly startedAt: number,
  ) {
    this.idleSince = startedAt;
    this.released = new Promise((resolve) => (this.release = resolve));
  }
}
