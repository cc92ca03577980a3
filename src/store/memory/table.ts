import sortedBtree from "sorted-btree";
import { compareBytes, type Bytes } from "../../protocol/bytes.js";
import type { Range, Row } from "../store.js";

// Bundlers and Node disagree on what the default import of this CommonJS package is.
const BTree = sortedBtree.default ?? sortedBtree;
type Tree = InstanceType<typeof BTree<Bytes, Bytes>>;

const NODE_SIZE = 64;
/** A V8 Map holds 2^24 entries at most, counting recently deleted ones. */
const MAX_MAP_SIZE = 2 ** 23;
const STOP = { break: true };

/** Sorted rows in memory. */
export class Table {
  readonly #tree: Tree;
  /** The same rows by hash, which is ten times faster for a get. Only tables that are read by key come to have it. */
  #byKey: Map<Bytes, Bytes> | undefined;
  readonly #frozen: boolean;

  constructor(tree?: Tree) {
    this.#tree = tree ?? new BTree<Bytes, Bytes>(undefined, compareBytes, NODE_SIZE);
    this.#frozen = tree !== undefined;
  }

  get isEmpty(): boolean {
    return this.#tree.isEmpty;
  }

  /** A copy that later writes do not reach. It shares the tree's nodes until they change. */
  freeze(): Table {
    return new Table(this.#tree.clone());
  }

  get(key: Bytes): Bytes | undefined {
    if (!this.#byKey && !this.#frozen && this.#tree.size < MAX_MAP_SIZE / 2) {
      this.#byKey = new Map(this.#tree.entries());
    }
    return (this.#byKey ?? this.#tree).get(key);
  }

  set(key: Bytes, value: Bytes | undefined): void {
    if (value === undefined) {
      this.#tree.delete(key);
      this.#byKey?.delete(key);
    } else {
      this.#tree.set(key, value);
      if (this.#byKey?.set(key, value).size === MAX_MAP_SIZE) this.#byKey = undefined;
    }
  }

  scan({ from, to }: Range, limit: number, reverse: boolean): Row[] {
    const rows: Row[] = [];
    if (from >= to || limit === 0) return rows;
    if (!reverse) {
      this.#tree.forRange(from, to, false, (key, value) => (rows.push({ key, value }) < limit ? undefined : STOP));
      return rows;
    }
    for (const [key, value] of this.#tree.entriesReversed(to, [], true)) {
      if (key < from || rows.push({ key, value }) === limit) break;
    }
    return rows;
  }

  firstKeyFrom(from: Bytes): Bytes | undefined {
    return this.#tree.getPairOrNextHigher(from)?.[0];
  }
}
