import type { Address } from "../../data/key.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Shape } from "../../query/shape.js";
import type { Range } from "../../store/store.js";
import { Turns } from "../../store/turns.js";

/** A range of a query's rows that a transaction has seen, as of `time`. */
export interface ScanRead extends Range {
  readonly shape: Shape;
  readonly time: number;
}

/** All that a commit has to validate, as plain data. */
export interface ReadSet {
  /** By address id. The version is 0 for an entity that was missing. */
  readonly keys: Map<Bytes, Address & { readonly version: number }>;
  readonly scans: ScanRead[];
  /** The roots of the entity groups that were touched, by address id. Classic mode only. */
  readonly groups: Map<Bytes, Address>;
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

export class Transaction {
  readonly reads: ReadSet = { keys: new Map(), scans: [], groups: new Map() };
  /** Its calls run one at a time, since a read may move its snapshot. */
  readonly turns = new Turns();
  /** `committing` has passed validation and waits for the disk. `aborted` has lost, but its client is yet to end it. */
  state: "open" | "committing" | "aborted" | "ended" = "open";
  readonly startedAt = performance.now();
  /** Infinity while one of its calls runs. */
  idleSince = this.startedAt;
  /** Resolves when it holds nothing any longer. */
  readonly released: Promise<void>;
  release!: () => void;

  /** @param time The snapshot that it reads. */
  constructor(
    readonly id: Bytes,
    readonly databaseId: Bytes,
    readonly readOnly: boolean,
    readonly age: Age,
    public time: number,
  ) {
    this.released = new Promise((resolve) => (this.release = resolve));
  }
}
