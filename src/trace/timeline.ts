// Lays the server's records and the application's report of one request side by side, in order of time.
import type { AppCacheHit, AppCall, AppFetch, RecordedCall } from "./record.js";
import type { RecordedRequest } from "./request.js";

export interface Timed {
  /** By the application's clock, if it timed this. */
  readonly start: number;
  readonly ms: number;
  /** Its place in the timeline. */
  step: number;
}

export interface CallEvent extends Timed {
  readonly call: RecordedCall;
  readonly app: AppCall | undefined;
}

export interface FetchEvent extends Timed {
  readonly fetch: AppFetch;
}

export type Event = CallEvent | FetchEvent | (Timed & { readonly hit: AppCacheHit });

export function timelineOf({ calls, app: report }: RecordedRequest): Event[] {
  const bySpan = new Map<string | undefined, AppCall>(report?.calls.map((call) => [call.spanId, call]));
  const events: Event[] = calls.map((call) => {
    const app = bySpan.get(call.spanId);
    const { start, ms } = app ?? call;
    return { start, ms, step: 0, call, app };
  });
  for (const fetch of report?.fetches ?? []) events.push({ start: fetch.start, ms: fetch.ms, step: 0, fetch });
  for (const hit of report?.cacheHits ?? []) events.push({ start: hit.start, ms: 0, step: 0, hit });
  events.sort((a, b) => a.start - b.start).forEach((event, i) => (event.step = i));
  return events;
}
