// A request's calls as bars on one axis, where calls that wait for each other make a staircase.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { RequestTrace, Step } from "../../src/trace/report.js";
import { classes, counted, formatMs, formatNumber } from "../lib/format.js";
import { Button } from "../ui/button.js";
import { Code } from "../ui/code.js";
import { Badge, Facts } from "../ui/parts.js";
import { formatOperations, perMillion, usePriceTable } from "./prices.js";

interface Props {
  readonly trace: RequestTrace;
  /** The length of the axis, so that two timelines can share a scale. */
  readonly axisMs?: number;
  readonly initialSteps?: number;
}

export function Timeline({ trace, axisMs = trace.ms, initialSteps = 200 }: Props): VNode {
  const { timeline, advice, omitted } = trace;
  const [limit, setLimit] = useState(initialSteps);
  const advised = new Set(advice.flatMap(({ steps }) => steps));
  return (
    <div class="timeline" role="group" aria-label="Timeline">
      <div class="timeline-line timeline-axis" aria-hidden>
        <span>Call</span>
        <span class="track">
          <span>0</span>
          <span>{formatMs(axisMs)}</span>
        </span>
        <span class="figure">Time</span>
        <span class="figure operations">Billed</span>
      </div>
      {timeline.slice(0, limit).map((step, i) => (
        <StepLine key={i} step={step} axisMs={axisMs} isAdvised={advised.has(i)} />
      ))}
      {timeline.length === 0 && <p class="muted">It made no calls.</p>}
      {timeline.length > limit && (
        <Button tone="quiet" onClick={() => setLimit(Infinity)}>
          Show {counted(timeline.length - limit, "more call")}
        </Button>
      )}
      {omitted > 0 && <p class="muted">{counted(omitted, "further call")} count in the totals, but were not kept.</p>}
    </div>
  );
}

function StepLine({ step, axisMs, isAdvised }: { step: Step; axisMs: number; isAdvised: boolean }): VNode {
  const { name, type, summary, offsetMs, ms, error } = step;
  const [isOpen, setOpen] = useState(false);
  const share = (part: number): string => `${(100 * part) / (axisMs || 1)}%`;
  const tone = error ? "failed" : isAdvised ? "advised" : type;
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="timeline-line">
        <span class="clip" title={summary}>
          <strong>{name}</strong> {error && <Badge tone="bad">{error}</Badge>} <span class="muted">{summary}</span>
        </span>
        <span class="track">
          <span class={classes("bar", tone)} style={{ left: share(offsetMs), width: share(ms) }} />
        </span>
        <span class="figure">{formatMs(ms)}</span>
        <span class="figure operations clip">{formatOperations(step, usePriceTable())}</span>
      </summary>
      {isOpen && <StepFacts step={step} />}
    </details>
  );
}

function StepFacts({ step }: { step: Step }): VNode {
  const { summary, offsetMs, serverMs, transaction, indexes, rows, sites, values } = step;
  const table = usePriceTable();
  const isBilled = step.cost[table] > 0;
  return (
    <div class="step-facts stack">
      <code>{summary}</code>
      <Facts
        facts={{
          Starts: `at ${formatMs(offsetMs)}`,
          "In the server": serverMs === undefined ? undefined : formatMs(serverMs),
          Billed: isBilled && formatOperations(step, table),
          "Cost of a million": isBilled && perMillion(step, table),
          Index: indexes?.length ? <code>{indexes.join(", ")}</code> : undefined,
          "Rows scanned": rows && formatNumber(rows.scanned),
          Skipped: rows?.skipped ? formatNumber(rows.skipped) : undefined,
          Returned: rows && formatNumber(rows.returned),
          Transaction: transaction,
          Project: step.project,
          Database: step.database || undefined,
          Namespace: step.namespace || undefined,
        }}
      />
      {sites.length > 0 && <Facts facts={{ "Called from": sites.map((site) => <code class="site">{site}</code>) }} />}
      {values && <Code code={JSON.stringify(values, undefined, 2)} name="messages" />}
    </div>
  );
}
