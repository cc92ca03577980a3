import { Play, Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import type { TaskDetail, TaskState, TaskSummary } from "../../src/server/console/api.js";
import { ApiError } from "../lib/http.js";
import { linkWith, navigate } from "../lib/location.js";
import { useRequest } from "../lib/use-request.js";
import { Button } from "../ui/button.js";
import { Code } from "../ui/code.js";
import { confirm, Dialog } from "../ui/dialog.js";
import { Badge, Facts, Time, type Tone } from "../ui/parts.js";
import { Loaded, Note } from "../ui/states.js";
import { toast } from "../ui/toasts.js";
import { BytesView } from "../values/bytes-view.js";
import { Text } from "../values/value-view.js";
import { POLL, type QueueApi } from "./queue-api.js";

const TONES: Record<TaskState, Tone> = { pending: "neutral", running: "accent", failed: "bad" };

const failureOf = ({ lastFailure }: TaskSummary): string | undefined =>
  lastFailure && (lastFailure.error ?? `HTTP ${lastFailure.status}`);

export function TaskRow({ api, queue, task }: { api: QueueApi; queue: string; task: TaskSummary }): VNode {
  const { name, state, target, eta, attempts } = task;
  const run = async (): Promise<void> => {
    await api.controlTask(queue, name, "run");
    toast("The task runs next.");
  };
  const remove = async (): Promise<void> => {
    const body = <code>{name}</code>;
    if (await confirm({ title: "Delete this task?", body, verb: "Delete" }))
      await api.controlTask(queue, name, "delete");
  };
  return (
    <tr>
      <th scope="row" class="mono short">
        <a href={linkWith({ task: name })}>{name}</a>
      </th>
      <td class="mono short" title={target}>
        <Text>{target}</Text>
      </td>
      <td>
        <Badge tone={TONES[state]}>{state}</Badge>
      </td>
      <td>{state === "pending" ? <Time at={eta} /> : "–"}</td>
      <td class="figure">{attempts}</td>
      <td class="short" title={failureOf(task)}>
        {failureOf(task) ?? "–"}
      </td>
      <td class="actions">
        <Button icon={Play} tone="quiet" disabled={state === "running"} onClick={run}>
          Run now
        </Button>
        <Button icon={Trash2} label="Delete the task" onClick={remove} />
      </td>
    </tr>
  );
}

export function TaskDialog({ api, queue, name }: { api: QueueApi; queue: string; name: string }): VNode {
  const requested = useRequest([api, queue, name], (signal) => api.task(queue, name, signal), POLL);
  const isGone = requested.error instanceof ApiError && requested.error.status === "NOT_FOUND";
  return (
    <Dialog title={name} isWide onClose={() => navigate(linkWith({ task: undefined }))}>
      {isGone ? (
        <p class="muted">This task has succeeded, or was deleted.</p>
      ) : (
        <Loaded from={requested}>{(task) => <TaskFacts task={task} />}</Loaded>
      )}
    </Dialog>
  );
}

function TaskFacts({ task }: { task: TaskDetail }): VNode {
  const { state, target, eta, created, attempts, lastFailure, headers, body } = task;
  return (
    <>
      <code>
        <Text>{target}</Text>
      </code>
      <Facts
        facts={{
          State: <Badge tone={TONES[state]}>{state}</Badge>,
          Added: <Time at={created} />,
          Due: state === "pending" && <Time at={eta} />,
          Attempts: attempts,
          "Last failed": lastFailure && <Time at={lastFailure.at} />,
          "Last status": lastFailure?.status,
        }}
      />
      {lastFailure && (
        <Note tone="warning">
          <p class="failure">{failureOf(task)}</p>
        </Note>
      )}
      {headers.length > 0 && (
        <>
          <h3>Headers</h3>
          <Code code={headers.map((header) => header.join(": ")).join("\n")} name="headers" plain />
        </>
      )}
      <h3>Body</h3>
      {body ? <BytesView base64={body} /> : <p class="muted">It has none.</p>}
    </>
  );
}
