// Keeps the writes to each key in the order in which they were started.
import type { Bytes } from "../../protocol/bytes.js";
import { misuse } from "../errors.js";
import type { Pending } from "./pending.js";

/** One write's place in the line for its key. */
export class Turn {
  /** What it cannot end before: the write ahead of it, and those that it has started. Empty once it has ended. */
  awaited: Turn[];
  #ended: Promise<void> | undefined;
  #announceEnd: (() => void) | undefined;

  /** @param outer The write whose hook or function started this one. */
  constructor(
    readonly lines: Lines,
    readonly key: Bytes,
    readonly outer: Turn | undefined,
    ahead: Turn | undefined,
  ) {
    this.awaited = ahead ? [ahead] : [];
  }

  /** Requires that it has not ended yet. Most turns are never waited for, and so need no promise. */
  get ended(): Promise<void> {
    return (this.#ended ??= new Promise((resolve) => (this.#announceEnd = resolve)));
  }

  end(): void {
    this.awaited = [];
    this.#announceEnd?.();
  }
}

export class Lines {
  /** For each key, the last in line. */
  readonly #last = new Map<Bytes, Turn>();
  /** The end of all writes that had been started when that was last asked for, and those that have joined since. */
  #all: Promise<void> | undefined;
  readonly #joined = new Set<Turn>();

  /** @param pending Is told of each write. */
  constructor(private readonly pending: Pending) {}

  /**
   * Runs `work` once the earlier writes to the key have ended. A write from within one to the same key goes ahead at once.
   * `work` must not throw, but reject.
   */
  join<T>(key: Bytes, outer: Turn | undefined, work: (turn: Turn) => Promise<T>): Promise<T> {
    const ahead = this.#last.get(key);
    if (outer) {
      const chain: Turn[] = [];
      for (let turn: Turn | undefined = outer; turn; turn = turn.outer) chain.push(turn);
      if (chain.some((turn) => turn.lines === this && turn.key === key)) return this.pending.track(work(outer));
      if (ahead && leadsTo(ahead, chain)) {
        throw misuse("Two writes wait for each other: a hook or an update of each one writes the other's entity.");
      }
    }
    const turn = new Turn(this, key, outer, ahead);
    outer?.awaited.push(turn);
    this.#last.set(key, turn);
    this.#joined.add(turn);
    return this.pending.track(ahead ? ahead.ended.then(() => work(turn)) : work(turn), () => {
      this.#joined.delete(turn);
      if (this.#last.get(key) === turn) this.#last.delete(key);
      turn.end();
    });
  }

  /** The end of the writes that have been started, to one key or to all. Nothing if there are none. */
  ended(key?: Bytes): Promise<unknown> | undefined {
    if (this.#last.size === 0) return undefined;
    if (key !== undefined) return this.#last.get(key)?.ended;
    if (this.#joined.size > 0)
      this.#all = Promise.all([this.#all, ...Array.from(this.#joined, (turn) => turn.ended)]).then(() => {});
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
