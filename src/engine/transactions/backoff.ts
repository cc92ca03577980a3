import { setTimeout as sleep } from "node:timers/promises";
import type { Bytes } from "../../protocol/bytes.js";

const WINDOW_MS = 100;
/** The first few losses in a window are answered at once. */
const FREE_LOSSES = 4;
const DELAY_PER_LOSS_MS = 1;
const MAX_DELAY_MS = 100;
const MAX_STRETCHED_DELAY_MS = 5000;

/**
 * Most clients retry at once. With many of them on one entity, nearly all of the server's work would go to attempts that
 * lose. So the more often a fight has just been lost, the later its losers are told, at random, which spreads them out.
 */
export class Backoff {
  #current = new Map<Bytes, number>();
  #previous = new Map<Bytes, number>();
  #windowEnd = 0;

  /** `subject` names what was fought over. All times stretch with `slowness`, as attempts do. */
  async afterLoss(subject: Bytes, slowness: number): Promise<void> {
    const now = performance.now();
    const window = WINDOW_MS * slowness;
    if (now > this.#windowEnd) {
      this.#previous = now < this.#windowEnd + window ? this.#current : new Map<Bytes, number>();
      this.#current = new Map();
      this.#windowEnd = now + window;
    }
    const losses = (this.#current.get(subject) ?? 0) + 1;
    this.#current.set(subject, losses);
    const excess = Math.max(losses, this.#previous.get(subject) ?? 0) - FREE_LOSSES;
    if (excess <= 0) return;
    const delay = Math.min(excess * DELAY_PER_LOSS_MS, MAX_DELAY_MS) * slowness;
    await sleep(Math.random() * Math.min(delay, MAX_STRETCHED_DELAY_MS));
  }
}
