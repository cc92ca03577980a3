import type { VNode } from "preact";
import type { RequestTrace } from "../../src/trace/report.js";
import { formatMs, formatNumber } from "../lib/format.js";
import { linkWith } from "../lib/location.js";
import { useRequest } from "../lib/use-request.js";
import { Facts, PageHeading, Time } from "../ui/parts.js";
import { Loaded } from "../ui/states.js";
import { AdviceCard } from "./advice.js";
import { formatOperations, perMillion, PriceSwitch, usePriceTable } from "./prices.js";
import { Timeline } from "./timeline.js";
import { fetchTrace } from "./trace-api.js";

export function RequestPage({ id }: { id: string }): VNode {
  const requested = useRequest(id, (signal) => fetchTrace(id, signal));
  const trace = requested.data;
  const lead = trace && (
    <>
      <Time at={trace.start} />
      {trace.status !== undefined && ` · HTTP ${trace.status}`}
      {trace.traceId && ` · trace ${trace.traceId}`}
    </>
  );
  return (
    <main class="page">
      <PageHeading title={trace?.label ?? "Request"} lead={lead} parent={["Traces", linkWith({ request: undefined })]}>
        <PriceSwitch />
      </PageHeading>
      <Loaded from={requested}>
        {(trace) => (
          <>
            <div class="card summary-card">
              <TraceFacts trace={trace} />
            </div>
            <div class="card flush">
              <Timeline trace={trace} />
            </div>
            {trace.advice.length > 0 && (
              <section class="stack">
                <div>
                  <h2>Advice</h2>
                  <p class="muted">The calls that it is about have amber bars.</p>
                </div>
                <div class="card flush">
                  {trace.advice.map((advice) => (
                    <AdviceCard advice={advice} isOpen />
                  ))}
                </div>
              </section>
            )}
          </>
        )}
      </Loaded>
    </main>
  );
}

export function TraceFacts({ trace }: { trace: RequestTrace }): VNode {
  const table = usePriceTable();
  return (
    <Facts
      facts={{
        Time: formatMs(trace.ms),
        Calls: formatNumber(trace.calls),
        Errors: trace.errors > 0 && formatNumber(trace.errors),
        "Cache hits": trace.cacheHits > 0 && formatNumber(trace.cacheHits),
        Billed: formatOperations(trace, table),
        "Cost of a million": perMillion(trace, table),
      }}
    />
  );
}
