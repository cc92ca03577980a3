import { CountsByCall } from "./counts.js";
import type { AppFetch, AppReport, RecordedCall } from "./record.js";

export const FETCH = "fetch";

const NO_CALLS: readonly RecordedCall[] = [];

/** Calls that belong together. */
export class RecordedRequest {
  calls: readonly RecordedCall[] = NO_CALLS;
  /** The sums of the calls that there was no room for. */
  omitted: CountsByCall | undefined = undefined;
  traceId: string | undefined = undefined;
  path: string | undefined = undefined;
  app: AppReport | undefined = undefined;
  /** When its latest call ended. */
  end: number;

  constructor(
    readonly serial: number,
    readonly grouping: "request" | "transaction" | "call",
    public start: number,
  ) {
    this.end = start;
  }

  add(call: RecordedCall, hasRoom = true): void {
    this.start = Math.min(this.start, call.start);
    this.end = Math.max(this.end, call.start + call.ms);
    if (!hasRoom) (this.omitted ??= new CountsByCall()).of(call.name).add(call);
    // Many requests have one call, and a first push would make room for 17.
    else if (this.calls === NO_CALLS) this.calls = [call];
    else (this.calls as RecordedCall[]).push(call);
  }

  /** Adds all its calls and fetches to `sums`. */
  countInto(sums: CountsByCall): CountsByCall {
    for (const call of this.calls) sums.of(call.name).add(call);
    if (this.app) for (const fetch of this.app.fetches) sums.of(FETCH).add({ ms: fetch.ms, error: errorOf(fetch) });
    return this.omitted ? sums.merge(this.omitted) : sums;
  }
}

export function errorOf({ status }: AppFetch): string | undefined {
  return status === undefined ? "no response" : status >= 400 ? String(status) : undefined;
}
