/** Work that has been started, and that something has to outlast. */
export class Pending {
  #count = 0;
  #waiters: (() => void)[] = [];

  constructor(private readonly outer?: Pending) {}

  get isIdle(): boolean {
    return this.#count === 0;
  }

  /** Nobody else handles the promise that it gives, so a failure that the caller ignores is reported. */
  track<T>(work: Promise<T>, onEnd?: () => void): Promise<T> {
    this.#add(1);
    return work.then(
      (result) => {
        onEnd?.();
        this.#add(-1);
        return result;
      },
      (error: unknown) => {
        onEnd?.();
        this.#add(-1);
        throw error;
      },
    );
  }

  async settle(): Promise<void> {
    while (this.#count > 0) await new Promise<void>((resolve) => this.#waiters.push(resolve));
  }

  #add(change: number): void {
    this.#count += change;
    if (this.outer) this.outer.#add(change);
    if (this.#count === 0 && this.#waiters.length > 0) for (const wake of this.#waiters.splice(0)) wake();
  }
}
