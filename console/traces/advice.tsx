import { ChevronRight, Lightbulb } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import type { Advice } from "../../src/trace/report.js";
import { counted, formatMs } from "../lib/format.js";
import { linkTo, usePlace } from "../lib/location.js";
import { Code } from "../ui/code.js";
import { Badge } from "../ui/parts.js";
import { formatOperations, usePriceTable } from "./prices.js";

interface Props {
  readonly advice: Advice;
  readonly isOpen?: boolean;
  /** Where it applies, in a few words. */
  readonly scope?: string;
  /** Further links. */
  readonly children?: ComponentChildren;
}

export function AdviceCard({ advice, isOpen, scope, children }: Props): VNode {
  const { pattern, title, problem, fix, code, saving, index } = advice;
  const table = usePriceTable();
  const project = usePlace().params.get("project") ?? undefined;
  const saved = [
    saving.cost[table] > 0 && formatOperations(saving, table),
    saving.calls > 0 && counted(saving.calls, "call"),
    saving.ms >= 1 && formatMs(saving.ms),
  ].filter(Boolean);
  return (
    <details class="advice" open={isOpen}>
      <summary>
        <Lightbulb aria-hidden />
        <span class="advice-title">
          <strong>{title}</strong> <span class="muted">{scope}</span>
        </span>
        {saved.length > 0 && <Badge tone="good">saves {saved.join(", ")}</Badge>}
        <ChevronRight aria-hidden />
      </summary>
      <div class="stack">
        <p>{problem}</p>
        <p>{fix}</p>
        <Code code={code} name="fix" />
        {index && (
          <>
            <p>
              It needs this index, which would have added: {formatOperations(index, table).replace("–", "nothing")}.
            </p>
            <Code code={index.yaml} name="YAML" />
          </>
        )}
        <p class="row links">
          {children}
          <a href={linkTo("patterns", { project, pattern: String(pattern) })}>About pattern {pattern}</a>
        </p>
      </div>
    </details>
  );
}
