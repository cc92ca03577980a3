import { setImmediate } from "node:timers/promises";
import type { Activity } from "./activity.js";
import type { Bill } from "./bill.js";
import { StatusError } from "./status.js";

/** The longest delay that `setTimeout` takes. */
const MAX_TIMER_MS = 2 ** 31 - 1;
/** How long one call may keep the others waiting. */
const SLICE_MS = 1;

/** With any value, this request header marks a call as an operator's look at the data, not the application's work. */
export const BROWSE_HEADER = "kindred-browse";

/**
 * What travels with one call besides its request. It stands in for AbortSignal, which costs more to create than a
 * Lookup takes, and it sets a timer only when the call really has to wait.
 */
export class Call {
  /** The project named in an HTTP path. It replaces the one in the request. */
  projectId: string | undefined = undefined;
  /** Headers that come with the request, by their names in lower case. */
  requestMetadata: Readonly<Record<string, string | string[] | undefined>> | undefined = undefined;
  /** Headers that the callee wants sent with the reply. */
  replyMetadata: Record<string, string> | undefined = undefined;
  /** What it cost, once an engine in this process has answered it. Nothing if it was free or failed. */
  bill: Bill | undefined = undefined;
  /** What an engine in this process did for it. */
  activity: Activity | undefined = undefined;
  /** A token for some `projects` never adds to the index file. One for `reading` builds no composite index either. */
  rights: "all" | "projects" | "reading" = "all";
  /** The projects to which the caller's token is limited, if it is. */
  projects: ReadonlySet<string> | undefined = undefined;
  #cancelled = false;
  #sliceEnd: number | undefined;
  #onCancel: (() => void) | undefined;

  /** @param deadline When the caller stops waiting, in the terms of `performance.now()`. */
  constructor(public deadline = Infinity) {}

  /** Such a call leaves no mark: not in the index file, not as the use of an index, and not in the traces. */
  get isBrowsing(): boolean {
    return this.requestMetadata?.[BROWSE_HEADER] !== undefined;
  }

  /** Records that the caller has gone away. */
  cancel(): void {
    this.#cancelled = true;
    this.#onCancel?.();
  }

  /** Throws CANCELLED or DEADLINE_EXCEEDED if nobody waits for the reply any longer. */
  throwIfAbandoned(): void {
    if (this.#cancelled || performance.now() >= this.deadline) throw this.#abandonment();
  }

  /** Long work asks this between its steps, and if so awaits `pause()`. */
  isPauseDue(): boolean {
    const now = performance.now();
    return now > (this.#sliceEnd ??= now + SLICE_MS);
  }

  /** Lets other calls run, and throws if this one is abandoned. */
  async pause(): Promise<void> {
    await setImmediate();
    this.#sliceEnd = undefined;
    this.throwIfAbandoned();
  }

  /** Settles as `promise` does, unless the call is abandoned first. A call waits for one thing at a time. */
  async waitFor<T>(promise: Promise<T>): Promise<T> {
    let timer: NodeJS.Timeout | undefined;
    const abandoned = new Promise<never>((_, reject) => {
      this.#onCancel = () => reject(this.#abandonment());
      const delay = this.deadline - performance.now();
      if (this.#cancelled) this.#onCancel();
      else if (delay < MAX_TIMER_MS) timer = setTimeout(this.#onCancel, Math.max(delay, 0));
    });
    try {
      return await Promise.race([promise, abandoned]);
    } finally {
      clearTimeout(timer);
      this.#onCancel = undefined;
    }
  }

  /** As `waitFor`, but gives false once `ms` have passed, and true if the promise resolves before that. */
  async waitUpTo(promise: Promise<unknown>, ms: number): Promise<boolean> {
    let timer: NodeJS.Timeout | undefined;
    const timeout = new Promise<false>((resolve) => {
      timer = setTimeout(resolve, Math.min(Math.max(ms, 0), MAX_TIMER_MS), false);
    });
    try {
      return await this.waitFor(Promise.race([promise.then(() => true), timeout]));
    } finally {
      clearTimeout(timer);
    }
  }

  #abandonment(): StatusError {
    return this.#cancelled
      ? new StatusError("CANCELLED", "The call was cancelled.")
      : new StatusError("DEADLINE_EXCEEDED", "The deadline passed before the call finished.");
  }
}
