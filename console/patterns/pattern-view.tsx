import { CircleCheck, CircleX, LoaderCircle, Play } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Figure, Pattern, PatternRun } from "../../src/trace/report.js";
import { formatNumber } from "../lib/format.js";
import { messageOf, path, post } from "../lib/http.js";
import { linkWith, navigate, usePlace } from "../lib/location.js";
import { useRequest } from "../lib/use-request.js";
import { AdviceCard } from "../traces/advice.js";

import { TraceFacts } from "../traces/request-page.js";
import { Timeline } from "../traces/timeline.js";
import { Button } from "../ui/button.js";
import { Code } from "../ui/code.js";
import { PageHeading, Table } from "../ui/parts.js";
import { Note } from "../ui/states.js";

const STEPS_AT_FIRST = 12;

export function PatternView({ pattern }: { pattern: Pattern }): VNode {
  const { number, title, why, source } = pattern;
  const isAsked = usePlace().params.has("run");
  const [round, setRound] = useState(0);
  const { data, stale, error } = useRequest([isAsked, round], async (signal) =>
    isAsked ? post<PatternRun>(path`kindred/patterns/${number}:run`, {}, signal) : undefined,
  );
  const run = isAsked ? (data ?? stale) : undefined;
  const isRunning = isAsked && !data && !error;
  const start = (): void => (isAsked ? setRound(round + 1) : navigate(linkWith({ run: "1" }), { replace: true }));

  return (
    <>
      <PageHeading title={title}>
        <Button tone="primary" aria-disabled={isRunning} onClick={start}>
          {isRunning ? <LoaderCircle class="spinning" aria-hidden /> : <Play aria-hidden />}
          Run both
        </Button>
      </PageHeading>
      <p class="why">{why}</p>
      {error !== undefined && <Note tone="error">{messageOf(error)}</Note>}
      <div class="pair sides" aria-busy={isRunning}>
        <Side side="poor" pattern={pattern} run={run} />
        <Side side="good" pattern={pattern} run={run} />
      </div>
      {run && <Figures {...run} />}
      <p class="muted">
        Both run on a scratch database in memory, in classic mode, and are billed at the prices of 2013. Your data is
        not touched.
      </p>
      <details class="source">
        <summary>The models and data that both use</summary>
        <Code code={source.setup} name="setup" />
      </details>
      {source.more && (
        <details class="source">
          <summary>The code behind the further figures</summary>
          <Code code={source.more} name="further code" />
        </details>
      )}
    </>
  );
}

function Side({ side, pattern, run }: { side: "poor" | "good"; pattern: Pattern; run: PatternRun | undefined }): VNode {
  const [Icon, lead, words] =
    side === "poor" ? [CircleX, "Poor", pattern.insteadOf] : [CircleCheck, "Good", pattern.prefer];
  return (
    <section class={`card flush side ${side}`} aria-label={lead}>
      <h2>
        <Icon role="img" aria-label={`${lead}:`} />
        {words}
      </h2>
      <Code code={pattern.source[side]} name={`${side} code`} />
      {run && (
        <div>
          <TraceFacts trace={run[side]} />
          <Timeline trace={run[side]} axisMs={Math.max(run.poor.ms, run.good.ms)} initialSteps={STEPS_AT_FIRST} />
          {run[side].advice.map((advice) => (
            <AdviceCard advice={advice} />
          ))}
        </div>
      )}
    </section>
  );
}

function formatFigure(figure: Figure): string {
  if (typeof figure === "boolean") return figure ? "yes" : "no";
  return typeof figure === "number" ? formatNumber(figure, 2) : figure;
}

function Figures({ figures, more }: PatternRun): VNode {
  return (
    <div class="pair figures">
      <Table label="Figures" columns={["Measured in this run", "Poor#", "Good#"]}>
        {figures.map(({ label, poor, good }) => (
          <tr key={label}>
            <th scope="row">{label}</th>
            <td class="figure">{formatFigure(poor)}</td>
            <td class="figure">{formatFigure(good)}</td>
          </tr>
        ))}
      </Table>
      {more.length > 0 && (
        <Table label="Further figures" columns={["Also measured", "_Value#"]}>
          {more.map(({ label, value }) => (
            <tr key={label}>
              <th scope="row">{label}</th>
              <td class="figure">{formatFigure(value)}</td>
            </tr>
          ))}
        </Table>
      )}
    </div>
  );
}
