import { ListOrdered } from "lucide-preact";
import type { VNode } from "preact";
import type { QueueList } from "../../src/server/console/api.js";
import { linkTo, linkWith, navigate, usePlace } from "../lib/location.js";
import { useRequest } from "../lib/use-request.js";
import { useSession } from "../shell/session.js";
import { Badge, PageHeading, Table, Time } from "../ui/parts.js";
import { Picker } from "../ui/picker.js";
import { Empty, Loaded } from "../ui/states.js";
import { POLL, QueueApi } from "./queue-api.js";
import { QueuePage } from "./queue-page.js";
import { formatCount, formatRate, QueueActions, QueueState } from "./queue-parts.js";

export function QueuesPage(): VNode {
  const { project } = useSession();
  const { params } = usePlace();
  const api = new QueueApi(project, params.get("database") ?? "");
  const requested = useRequest(api, (signal) => api.list(signal), POLL);
  const name = params.get("queue");
  if (name !== null) {
    return (
      <main class="page">
        <Loaded from={requested}>{(list) => <QueuePage api={api} name={name} list={list} />}</Loaded>
      </main>
    );
  }
  return (
    <main class="page">
      <PageHeading title="Queues" lead="The backlog of each task queue, kept up to date.">
        <Picker
          label="Database"
          level="databases"
          within={{ projectId: project }}
          value={api.database}
          onPick={(database) => navigate(linkTo("queues", { project, database }))}
        />
      </PageHeading>
      <Loaded from={requested}>{(list) => <QueueTable api={api} {...list} />}</Loaded>
    </main>
  );
}

function QueueTable({ api, queues, maxCount }: QueueList & { api: QueueApi }): VNode {
  if (queues.length === 0) {
    return (
      <div class="card">
        <Empty icon={ListOrdered} title="No queues">
          <p>
            A queue shows here once it holds a task, is declared in <code>--queue-file</code>, or is created through the
            Cloud Tasks API.
          </p>
        </Empty>
      </div>
    );
  }
  return (
    <Table
      label="Queues"
      columns={["Queue", "State", "Pending#", "Running#", "Failed#", "First due#", "Rate#", "_Actions"]}
    >
      {queues.map((queue) => (
        <tr key={queue.name}>
          <th scope="row">
            <a href={linkWith({ queue: queue.name })}>{queue.name}</a>
          </th>
          <td>
            <QueueState queue={queue} />
          </td>
          <td class="figure">{formatCount(queue.pending, maxCount)}</td>
          <td class="figure">{formatCount(queue.running, maxCount)}</td>
          <td class="figure">
            {queue.failed > 0 ? <Badge tone="bad">{formatCount(queue.failed, maxCount)}</Badge> : 0}
          </td>
          <td class="figure">{queue.oldestDue === undefined ? "–" : <Time at={queue.oldestDue} />}</td>
          <td class="figure">{formatRate(queue.rate)}</td>
          <td class="actions">
            <QueueActions api={api} queue={queue} tone="quiet" />
          </td>
        </tr>
      ))}
    </Table>
  );
}
