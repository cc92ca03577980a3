import type { Bytes } from "../../protocol/bytes.js";

const MAX_BYTES = 32 * 1024 * 1024;
/** About what an entry takes besides its key and its entity. */
const ENTRY_BYTES = 128;

/** An encoded Entity, or null if there is none. */
export type Stored = Bytes | null;

/**
 * What one run, or one attempt at a transaction, knows of each key. It holds bytes, so each get gives objects of its
 * own, and an edit that was never put shows nowhere. When it is full it starts afresh.
 */
export class RequestCache {
  readonly #entries = new Map<Bytes, Stored | Promise<Stored>>();
  /** For each key that is being written: how many commits are under way, and whether any two have overlapped. */
  readonly #writes = new Map<Bytes, { count: number; overlapped: boolean }>();
  #bytes = 0;

  constructor(private isOn: boolean) {}

  turnOff(): void {
    this.isOn = false;
    this.clear();
  }

  clear(): void {
    this.#entries.clear();
    this.#bytes = 0;
  }

  get(key: Bytes): Promise<Stored> | undefined {
    const known = this.#entries.get(key);
    return known === undefined ? undefined : Promise.resolve(known);
  }

  /** Takes a read that is under way, so that later gets share it. */
  remember(key: Bytes, read: Promise<Stored>): void {
    if (!this.isOn) return;
    this.#entries.set(key, read);
    read.then(
      (stored) => this.#count(key, stored),
      () => this.#forget(key, read),
    );
  }

  /** Forgets what it holds of a key if a transaction has read something else. */
  reconcile(key: Bytes, stored: Stored): void {
    const known = this.#entries.get(key);
    if (known === undefined) return;
    void Promise.resolve(known).then(
      (old) => old !== stored && this.#forget(key, known),
      () => {},
    );
  }

  #forget(key: Bytes, entry: Stored | Promise<Stored>): void {
    if (this.#entries.get(key) === entry) this.#entries.delete(key);
  }

  beginWrite(key: Bytes): void {
    if (!this.isOn) return;
    const count = this.#writes.get(key)?.count ?? 0;
    this.#writes.set(key, { count: count + 1, overlapped: count > 0 });
  }

  /** `stored` is nothing if the write failed. Of two that overlap, it is unknown which the server applied last. */
  endWrite(key: Bytes, stored: Stored | undefined): void {
    const writes = this.#writes.get(key);
    if (writes && --writes.count === 0) this.#writes.delete(key);
    if (stored === undefined || writes?.overlapped || !this.isOn) this.#entries.delete(key);
    else {
      this.#entries.set(key, stored);
      this.#count(key, stored);
    }
  }

  #count(key: Bytes, stored: Stored): void {
    this.#bytes += ENTRY_BYTES + key.length + (stored?.length ?? 0);
    if (this.#bytes > MAX_BYTES) this.clear();
  }
}
