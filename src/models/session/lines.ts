// Keeps the writes to each key in the order in which they were started.
import type { Bytes } from "../../protocol/bytes.js";
import { misuse } from "../errors.js";

/** One write's place in the line for its key. */
export interface Turn {
  readonly lines: Lines;
  readonly key: Bytes;
  /** The write whose hook or function started this one. */
  readonly outer: Turn | undefined;
  /** What it cannot end before: the write ahead of it, and those that it has started. Empty once it has ended. */
  awaited: Turn[];
  ended: Promise<unknown> | undefined;
}

export class Lines {
  /** For each key, the last in line. */
  readonly #last = new Map<Bytes, Turn>();

  /** The end of all writes that had been started when that was last asked for, and those that have joined since. */
  #all: Promise<void> | undefined;
  readonly #joined = new Set<Turn>();

  /** Runs `work` once the earlier writes to the key have ended. A write from within one to the same key goes ahead at once. */
  join<T>(key: Bytes, outer: Turn | undefined, work: (turn: Turn | undefined) => Promise<T>): Promise<T> {
    const chain: Turn[] = [];
    for (let turn = outer; turn; turn = turn.outer) chain.push(turn);
    if (chain.some((turn) => turn.lines === this && turn.key === key)) return work(outer);
    const ahead = this.#last.get(key);
    if (ahead && outer && leadsTo(ahead, chain)) {
      throw misuse("Two writes wait for each other: a hook or an update of each one writes the other's entity.");
    }
    const turn: Turn = { lines: this, key, outer, awaited: ahead ? [ahead] : [], ended: undefined };
    outer?.awaited.push(turn);
    const start = (): Promise<T> => work(turn);
    const running = ahead?.ended ? ahead.ended.then(start) : start();
    const end = (): void => {
      turn.awaited = [];
      this.#joined.delete(turn);
      if (this.#last.get(key) === turn) this.#last.delete(key);
    };
    turn.ended = running.then(end, end);
    this.#last.set(key, turn);
    this.#joined.add(turn);
    return running;
  }

  /** The end of the writes that have been started, to one key or to all. Nothing if there are none. */
  ended(key?: Bytes): Promise<unknown> | undefined {
    if (key !== undefined) return this.#last.get(key)?.ended;
    if (this.#last.size === 0) return undefined;
    if (this.#joined.size > 0)
      this.#all = Promise.all([this.#all, ...Array.from(this.#joined, (turn) => turn.ended!)]).then(() => {});
    this.#joined.clear();
    return this.#all;
  }

  /** Whether a write of these lines has called the code that has this turn. */
  hasCalled(turn: Turn | undefined): boolean {
    return turn !== undefined && (turn.lines === this || this.hasCalled(turn.outer));
  }
}

function leadsTo(from: Turn, targets: readonly Turn[]): boolean {
  const reached = new Set([from]);
  for (const turn of reached) for (const next of turn.awaited) reached.add(next);
  return targets.some((target) => reached.has(target));
}
