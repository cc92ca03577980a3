/** The newest items, up to a count and a size. */
export class Ring<T> {
  readonly #items: (T | undefined)[] = [];
  #first = 0;
  #count = 0;
  #bytes = 0;

  /** @param sizeOf If an item's size changes while it is held, `grow` must be told. */
  constructor(
    private readonly maxCount: number,
    private readonly maxBytes: number,
    private readonly sizeOf: (item: T) => number,
    private readonly onDrop?: (item: T) => void,
  ) {}

  push(item: T): void {
    if (this.#count === this.maxCount) this.#dropOldest();
    this.#items[(this.#first + this.#count++) % this.maxCount] = item;
    this.grow(this.sizeOf(item));
  }

  grow(bytes: number): void {
    this.#bytes += bytes;
    while (this.#bytes > this.maxBytes && this.#count > 0) this.#dropOldest();
  }

  /** From the oldest. */
  *[Symbol.iterator](): Iterator<T> {
    for (let i = 0; i < this.#count; i++) yield this.#items[(this.#first + i) % this.maxCount]!;
  }

  #dropOldest(): void {
    const item = this.#items[this.#first]!;
    this.#items[this.#first] = undefined;
    this.#first = (this.#first + 1) % this.maxCount;
    this.#count--;
    this.#bytes -= this.sizeOf(item);
    this.onDrop?.(item);
  }
}
