import { Activity, Eraser } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Overview } from "../../src/trace/report.js";
import { counted, formatMs, formatNumber } from "../lib/format.js";
import { linkWith, usePlace } from "../lib/location.js";
import { useRequest } from "../lib/use-request.js";
import { Button } from "../ui/button.js";
import { confirm } from "../ui/dialog.js";
import { Facts, PageHeading, Time } from "../ui/parts.js";
import { Empty, Loaded } from "../ui/states.js";
import { AdviceCard } from "./advice.js";
import { formatDollars, formatOperations, PriceSwitch, usePriceTable } from "./prices.js";
import { RequestList } from "./request-list.js";
import { RequestPage } from "./request-page.js";
import { TotalsTable } from "./totals.js";
import { clearTraces, fetchOverview } from "./trace-api.js";

const POLL_MS = 3000;
const ADVICE_AT_FIRST = 5;

export function TracesPage(): VNode {
  const id = usePlace().params.get("request");
  return id === null ? <OverviewPage /> : <RequestPage key={id} id={id} />;
}

function OverviewPage(): VNode {
  const [isLive, setLive] = useState(true);
  const pollMs = isLive ? POLL_MS : undefined;
  const requested = useRequest("overview", fetchOverview, { pollMs });
  const clear = async (): Promise<void> => {
    const body = <p class="muted">The totals start again from zero, for everyone who uses this server.</p>;
    if (await confirm({ title: "Clear all traces?", body, verb: "Clear" })) await clearTraces();
  };
  return (
    <main class="page">
      <PageHeading
        title="Traces"
        lead="What each request asked of Datastore, and what that would cost, in all projects."
      >
        <label class="check">
          <input type="checkbox" checked={isLive} onChange={() => setLive(!isLive)} />
          Live
        </label>
        <PriceSwitch />
        <Button icon={Eraser} onClick={clear}>
          Clear
        </Button>
      </PageHeading>
      <Loaded from={requested}>
        {(overview) =>
          overview.totals.calls === 0 ? (
            <NoTraces isRecording={overview.recording} />
          ) : (
            <>
              <Summary {...overview} />
              <RequestList pollMs={pollMs} />
            </>
          )
        }
      </Loaded>
    </main>
  );
}

function NoTraces({ isRecording }: { isRecording: boolean }): VNode {
  return (
    <div class="card">
      <Empty icon={Activity} title={isRecording ? "No calls yet" : "Tracing is off"}>
        {isRecording ? (
          <p>
            Calls from any client show here as they come; the console’s own do not. Those that share a{" "}
            <code>traceparent</code> header are one request.
          </p>
        ) : (
          <p>
            The server was started with <code>--trace-mib 0</code>.
          </p>
        )}
      </Empty>
    </div>
  );
}

function Summary({ since, totals, byPath, byCall, advice: allAdvice }: Overview): VNode {
  const { params } = usePlace();
  const table = usePriceTable();
  const [adviceLimit, setAdviceLimit] = useState(ADVICE_AT_FIRST);
  const chosenPath = params.get("path");
  const advice = allAdvice.filter(({ path }) => chosenPath === null || path === chosenPath);
  const paths = byCall.find(({ name }) => name === params.get("call"))?.byPath ?? byPath;
  const calls = byPath.find(({ path }) => path === chosenPath)?.byCall ?? byCall;
  return (
    <>
      <div class="card summary-card">
        <Facts
          facts={{
            Cost: formatDollars(totals.cost[table]),
            Billed: formatOperations(totals, table),
            Calls: formatNumber(totals.calls),
            Errors: formatNumber(totals.errors),
            "Time in calls": formatMs(totals.callMs),
            Since: <Time at={since} />,
          }}
        />
      </div>
      {advice.length > 0 && (
        <section class="card flush" aria-label="Advice">
          {advice.slice(0, adviceLimit).map((item) => (
            <AdviceCard
              key={item.title + item.path}
              advice={item}
              scope={[item.path, item.requests > 0 && counted(item.requests, "request")].filter(Boolean).join(" · ")}
            >
              {item.example && <a href={linkWith({ request: item.example })}>See the latest request</a>}
            </AdviceCard>
          ))}
          {advice.length > adviceLimit && (
            <Button tone="quiet" onClick={() => setAdviceLimit(Infinity)}>
              Show {advice.length - adviceLimit} more
            </Button>
          )}
        </section>
      )}
      <div class="pair totals">
        <TotalsTable by="path" rows={paths.map((row) => [row.path, row])} />
        <TotalsTable by="call" rows={calls.map((row) => [row.name, row])} />
      </div>
    </>
  );
}
