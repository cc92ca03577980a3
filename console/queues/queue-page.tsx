import { CircleCheck, RotateCw } from "lucide-preact";
import type { VNode } from "preact";
import type { QueueList, TaskList } from "../../src/server/console/api.js";
import { formatNumber } from "../lib/format.js";
import { linkTo, linkWith, navigate, usePlace } from "../lib/location.js";
import { useRequest } from "../lib/use-request.js";
import { Button } from "../ui/button.js";
import { Facts, PageHeading, PageLinks, Switch, Table } from "../ui/parts.js";
import { Empty, Loaded } from "../ui/states.js";
import { POLL, type QueueApi } from "./queue-api.js";
import { formatCount, formatRate, QueueActions, QueueState } from "./queue-parts.js";
import { TaskDialog, TaskRow } from "./task.js";

const STATES = [
  ["", "All"],
  ["pending", "Pending"],
  ["running", "Running"],
  ["failed", "Failed"],
] as const;

export function QueuePage({ api, name, list }: { api: QueueApi; name: string; list: QueueList }): VNode {
  const { params } = usePlace();
  const [state, after, task] = [params.get("state") ?? "", params.get("after") ?? "", params.get("task")];
  const tasks = useRequest([api, name, state, after], (signal) => api.tasks(name, state, after, signal), POLL);
  // One that needs no declaration leaves the list with its last task.
  const queue = list.queues.find((queue) => queue.name === name);
  const parent = ["Queues", linkTo("queues", { project: api.project, database: api.database })] as const;

  return (
    <>
      <PageHeading title={name} parent={parent}>
        {!!queue?.failed && (
          <Button icon={RotateCw} onClick={() => api.control(name, "retry")}>
            Retry failed tasks
          </Button>
        )}
        {queue && <QueueActions api={api} queue={queue} />}
      </PageHeading>
      {queue && (
        <div class="card">
          <Facts
            facts={{
              State: <QueueState queue={queue} />,
              Pending: formatCount(queue.pending, list.maxCount),
              Running: formatCount(queue.running, list.maxCount),
              Failed: formatCount(queue.failed, list.maxCount),
              Rate: `${formatRate(queue.rate)}, in bursts of ${queue.bucketSize}`,
              "At once": formatNumber(queue.maxConcurrent),
              Attempts: queue.retry.maxAttempts || "No limit",
              Backoff: `${queue.retry.minBackoffSeconds} s to ${formatNumber(queue.retry.maxBackoffSeconds, 1)} s`,
              Target: queue.target,
            }}
          />
        </div>
      )}
      <section class="stack">
        <Switch
          label="State"
          choices={STATES}
          value={state}
          onChange={(state) => navigate(linkWith({ state, after: undefined }))}
        />
        <Loaded from={tasks}>{(page) => <TaskTable api={api} queue={name} {...page} />}</Loaded>
        <PageLinks parameter="after" next={tasks.data?.next} />
      </section>
      {task !== null && <TaskDialog api={api} queue={name} name={task} />}
    </>
  );
}

function TaskTable({ api, queue, tasks }: TaskList & { api: QueueApi; queue: string }): VNode {
  if (tasks.length === 0) {
    return (
      <div class="card">
        <Empty icon={CircleCheck} title="No tasks">
          <p>A task leaves its queue when it succeeds.</p>
        </Empty>
      </div>
    );
  }
  return (
    <Table label="Tasks" columns={["Task", "Target", "State", "Due", "Attempts#", "Last failure", "_Actions"]}>
      {tasks.map((task) => (
        <TaskRow key={task.name} api={api} queue={queue} task={task} />
      ))}
    </Table>
  );
}
