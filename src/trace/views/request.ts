// One request, as the API and `measure` show it.
import { describeIndex } from "../../index/definition.js";
import { counted } from "../../protocol/words.js";
import { advise } from "../advisor/advisor.js";
import { sum } from "../advisor/rule.js";
import { Counts, CountsByCall } from "../counts.js";
import { billed, roundMs, totalsOf } from "../prices.js";
import type { Fingerprint, RecordedIndex } from "../record.js";
import type { Advice, CallTotals, RequestSummary, RequestTrace, Step, Totals } from "../report.js";
import { errorOf, FETCH, type RecordedRequest } from "../request.js";
import { timelineOf, type CallEvent, type Event } from "../timeline.js";
import type { Usage } from "../usage.js";
import { listed } from "../words.js";
import { summaryOf } from "./summary.js";

export const byCost = (a: Totals, b: Totals): number => b.cost.classic - a.cost.classic || b.calls - a.calls;

export function callTotalsOf(sums: CountsByCall): CallTotals[] {
  return [...sums].map(([name, counts]) => ({ name, ...totalsOf(counts) })).sort(byCost);
}

export class RequestView {
  readonly events: readonly Event[];
  readonly advice: readonly Advice[];

  constructor(
    readonly id: string,
    readonly request: RecordedRequest,
    usage: Usage,
  ) {
    this.events = timelineOf(request);
    this.advice = advise(request, this.events, usage);
  }

  summary(): RequestSummary {
    const { request, events } = this;
    const { grouping, path, traceId, app } = request;
    const start = Math.min((app ?? request).start, events[0]?.start ?? Infinity);
    const end = events.reduce(
      (end, { start, ms }) => Math.max(end, start + ms),
      app ? app.start + app.ms : request.end,
    );
    return {
      id: this.id,
      grouping,
      path,
      label: path ?? labelOf(request),
      traceId,
      status: app?.status,
      start,
      ms: roundMs(end - start),
      ...totalsOf(Counts.of(request.countInto(new CountsByCall()).values())),
      cacheHits: sum(app?.cacheHits ?? [], ({ keys }) => keys),
      patterns: [...new Set(this.advice.map(({ pattern }) => pattern))],
    };
  }

  trace(): RequestTrace {
    const { request, events, advice } = this;
    const summary = this.summary();
    const transactions = [...new Set(request.calls.flatMap(({ transaction }) => transaction || []))];
    return {
      ...summary,
      timeline: events.map((event) => ({
        ...("call" in event ? callStep(event, transactions) : appStep(event)),
        offsetMs: roundMs(event.start - summary.start),
        ms: roundMs(event.ms),
      })),
      omitted: Counts.of(request.omitted?.values() ?? []).calls,
      byCall: callTotalsOf(request.countInto(new CountsByCall())),
      advice,
    };
  }
}

function labelOf({ grouping, calls }: RecordedRequest): string {
  const [first] = calls;
  if (first && calls.length === 1) return `${first.name} ${summaryOf(first)}`.trim();
  const kinds = [...new Set(calls.flatMap(({ kinds }) => kinds))];
  return (grouping === "transaction" ? "Transaction" : "Request") + (kinds.length > 0 ? ` on ${listed(kinds)}` : "");
}

type Untimed = Omit<Step, "offsetMs" | "ms">;

function callStep({ call, app }: CallEvent, transactions: readonly Fingerprint[]): Untimed {
  const { name, error, kinds, place, query, transaction } = call;
  const rows = query?.rows;
  return {
    name,
    type: name.includes(".") ? "service" : "datastore",
    summary: summaryOf(call),
    serverMs: app && roundMs(call.ms),
    error,
    kinds,
    ...place,
    transaction: transaction ? transactions.indexOf(transaction) + 1 : undefined,
    indexes: query?.indexes.map(indexText),
    rows: rows && { scanned: rows.scanned, skipped: rows.skipped, returned: rows.returned },
    sites: app?.sites ?? [],
    ...billed(call.bill),
  };
}

function indexText(index: RecordedIndex): string {
  return index.columns.length > 0 ? describeIndex(index) : `${index.kind}(__key__)`;
}

function appStep(event: Exclude<Event, CallEvent>): Untimed {
  const { site } = "fetch" in event ? event.fetch : event.hit;
  const common = { kinds: [], sites: site === undefined ? [] : [site], ...billed() };
  if ("fetch" in event) {
    const { fetch } = event;
    return { name: FETCH, type: "fetch", summary: `${fetch.verb} ${fetch.url}`, error: errorOf(fetch), ...common };
  }
  const { keys, cache } = event.hit;
  return { name: "cache", type: "cache", summary: `${counted(keys, "key")} from the ${cache} cache`, ...common };
}
