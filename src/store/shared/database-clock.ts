import type { Backend } from "./backend.js";

const SYNC_INTERVAL_MS = 10_000;

const elapsedMicros = (): number => performance.now() * 1000;

/** The database's time of day, which is the only one that all servers share. This machine's only measures intervals. */
export class DatabaseClock {
  #offset = -Infinity;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly backend: Backend) {}

  readonly read = (): number => Math.floor(elapsedMicros() + this.#offset);

  async start(): Promise<void> {
    // The first may have to connect, and so says little.
    await this.#sync();
    await this.#sync();
    this.#timer = setInterval(() => void this.#sync().catch(() => {}), SYNC_INTERVAL_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  /** A round trip bounds the offset on both sides. Moving only as far as that demands keeps the best of all samples. */
  async #sync(): Promise<void> {
    const sent = elapsedMicros();
    const time = await this.backend.clock();
    this.#offset = Math.min(Math.max(this.#offset, time - elapsedMicros()), time - sent);
  }
}
