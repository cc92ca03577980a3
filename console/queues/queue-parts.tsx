// What the list of queues and a queue's own page both show.
import { Pause, Play, Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import type { QueueView } from "../../src/server/console/api.js";
import { formatNumber } from "../lib/format.js";
import { Button } from "../ui/button.js";
import { confirm } from "../ui/dialog.js";
import { Badge } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";
import type { QueueApi } from "./queue-api.js";

export function QueueState({ queue: { state, rate, mode } }: { queue: QueueView }): VNode {
  if (state === "disabled") return <Badge>No longer declared</Badge>;
  if (state === "paused") return <Badge tone="warning">Paused</Badge>;
  if (mode === "pull") return <Badge>Pull queue</Badge>;
  return rate > 0 ? <Badge tone="good">Running</Badge> : <Badge tone="warning">Stopped</Badge>;
}

export const formatCount = (count: number, max: number): string => formatNumber(count) + (count >= max ? "+" : "");

export function formatRate(perSecond: number): string {
  const units = [
    ["s", 1],
    ["min", 60],
    ["h", 3600],
  ] as const;
  const [unit, seconds] = units.find(([, seconds]) => perSecond === 0 || perSecond * seconds >= 1) ?? ["day", 86_400];
  return `${formatNumber(perSecond * seconds, 2)}/${unit}`;
}

export function QueueActions({ api, queue, tone }: { api: QueueApi; queue: QueueView; tone?: "quiet" }): VNode {
  const { name, state } = queue;
  const isPaused = state === "paused";
  const purge = async (): Promise<void> => {
    const body = <p class="muted">All its tasks are deleted, failed ones too. This cannot be undone.</p>;
    if (!(await confirm({ title: `Purge ${name}?`, body, verb: "Purge" }))) return;
    await api.control(name, "purge");
    toast(`Purged ${name}.`);
  };
  return (
    <>
      <Button
        icon={isPaused ? Play : Pause}
        tone={tone}
        disabled={state === "disabled"}
        onClick={() => api.control(name, isPaused ? "resume" : "pause")}
      >
        {isPaused ? "Resume" : "Pause"}
      </Button>
      <Button icon={Trash2} tone={tone} onClick={purge}>
        Purge
      </Button>
    </>
  );
}
