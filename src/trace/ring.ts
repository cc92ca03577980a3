/** The newest items, up to a count and a size. Each is known by its ticket, which counts up from 1. */
export class Ring<T> {
  readonly #items: (T | undefined)[] = [];
  /** Apart from the items, so that dropping an old one does not have to fetch it from memory. */
  readonly #sizes: number[] = [];
  #dropped = 0;
  #pushed = 0;
  #bytes = 0;

  constructor(
    private readonly maxCount: number,
    private readonly maxBytes: number,
  ) {}

  /** Gives its ticket. */
  push(item: T, bytes: number): number {
    if (this.#pushed - this.#dropped === this.maxCount) this.#dropOldest();
    const place = this.#pushed++ % this.maxCount;
    this.#items[place] = item;
    this.#sizes[place] = 0;
    this.grow(this.#pushed, bytes);
    return this.#pushed;
  }

  /** Nothing once it has been dropped. */
  get(ticket: number): T | undefined {
    return ticket > this.#dropped ? this.#items[(ticket - 1) % this.maxCount] : undefined;
  }

  /** Requires an item that is still held. */
  grow(ticket: number, bytes: number): void {
    this.#sizes[(ticket - 1) % this.maxCount]! += bytes;
    this.#bytes += bytes;
    while (this.#bytes > this.maxBytes) this.#dropOldest();
  }

  /** From the oldest. */
  *[Symbol.iterator](): Iterator<T> {
    for (let ticket = this.#dropped + 1; ticket <= this.#pushed; ticket++) yield this.get(ticket)!;
  }

  #dropOldest(): void {
    const place = this.#dropped++ % this.maxCount;
    this.#items[place] = undefined;
    this.#bytes -= this.#sizes[place]!;
  }
}
