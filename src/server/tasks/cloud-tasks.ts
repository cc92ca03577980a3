// The methods of Cloud Tasks v2. A project's queues are those of its default database, in whatever location.
import {
  create,
  type DescMethod,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import { quote } from "../../data/names.js";
import { decode } from "../../engine/request.js";
import { type Bytes, toBytes } from "../../protocol/bytes.js";
import { CloudTasks } from "../../protocol/generated/full/google/cloud/tasks/v2/cloudtasks_pb.js";
import { QueueSchema } from "../../protocol/generated/full/google/cloud/tasks/v2/queue_pb.js";
import { PolicySchema } from "../../protocol/generated/full/google/iam/v1/policy_pb.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import { TaskError } from "../../tasks/errors.js";
import type { Queue } from "../../tasks/queue.js";
import type { TaskQueues } from "../../tasks/task-queues.js";
import type { Tasks } from "../../tasks/tasks.js";
import { pageOf } from "../admin/paging.js";
import type { JsonSchema } from "../../protocol/json.js";
import { queueMessage, settingsIn } from "./queue-messages.js";
import { taskIn, taskMessage } from "./task-messages.js";

const MAX_PAGE = 1000;
const FORMS = {
  location: "projects/PROJECT/locations/LOCATION",
  queue: "projects/PROJECT/locations/LOCATION/queues/QUEUE",
  task: "projects/PROJECT/locations/LOCATION/queues/QUEUE/tasks/TASK",
};
const NAME =
  /^(?<location>projects\/(?<projectId>[^/]+)\/locations\/[\w-]+)(?:\/queues\/(?<queue>[^/]+)(?:\/tasks\/(?<task>[^/]+))?)?$/;

type Methods = typeof CloudTasks.method;
export type MethodName = Capitalize<keyof Methods>;

type Handlers = {
  [Name in keyof Methods]: (
    request: MessageShape<Methods[Name]["input"]>,
    tasks: Tasks,
  ) => Promise<MessageInitShape<Methods[Name]["output"]>>;
};

interface Resource {
  readonly queues: TaskQueues;
  /** In full. */
  readonly location: string;
  readonly queueName: string;
  /** Ids, or empty. */
  readonly queue: string;
  readonly task: string;
}

function find(tasks: Tasks, name: string, form: keyof typeof FORMS, parent = ""): Resource {
  const { location, projectId, queue = "", task = "" } = NAME.exec(name)?.groups ?? {};
  if (!location || !projectId || form !== (task ? "task" : queue ? "queue" : "location")) {
    throw invalidArgument(`The ${form} name ${quote(name)} is not of the form ${FORMS[form]}.`);
  }
  if (parent && !name.startsWith(`${parent}/`))
    throw invalidArgument(`The ${form} ${quote(name)} is not in ${parent}.`);
  const queues = tasks.of({ projectId, databaseId: "" });
  return { queues, location, queueName: `${location}/queues/${queue}`, queue, task };
}

function onQueue(act: (queues: TaskQueues, queue: string) => Promise<Queue>) {
  return async ({ name }: { name: string }, tasks: Tasks): Promise<MessageInitShape<typeof QueueSchema>> => {
    const { queues, location, queue } = find(tasks, name, "queue");
    return queueMessage(location, await act(queues, queue));
  };
}

/** Throws NOT_FOUND unless the queue exists. */
async function findQueue(tasks: Tasks, name: string): Promise<Resource> {
  const resource = find(tasks, name, "queue");
  await resource.queues.getQueue(resource.queue);
  return resource;
}

const HANDLERS: Handlers = {
  async listQueues({ parent, filter, pageSize, pageToken }, tasks) {
    const { queues, location } = find(tasks, parent, "location");
    const state = /^\s*(?:state\s*[:=]\s*(running|paused|disabled)\s*)?$/i.exec(filter);
    if (!state) throw invalidArgument('The only filter is on the state, as in "state: PAUSED".');
    const listed = (await queues.listQueues()).filter(
      (queue) => queue.state === (state[1]?.toLowerCase() ?? queue.state),
    );
    const [page, nextPageToken] = pageOf(listed, ({ name }) => name, { filter: "", pageSize, pageToken });
    return { queues: page.map((queue) => queueMessage(location, queue)), nextPageToken };
  },
  getQueue: onQueue((queues, queue) => queues.getQueue(queue)),
  pauseQueue: onQueue((queues, queue) => queues.setPaused(queue, true)),
  resumeQueue: onQueue((queues, queue) => queues.setPaused(queue, false)),
  purgeQueue: onQueue((queues, queue) => queues.purge(queue)),

  async createQueue({ parent, queue: message = create(QueueSchema) }, tasks) {
    find(tasks, parent, "location");
    const { queues, location, queue } = find(tasks, message.name, "queue", parent);
    const created = await queues.saveQueue(queue, (existing) => {
      if (existing) throw new StatusError("ALREADY_EXISTS", `Queue already exists: ${queue}.`);
      return settingsIn(message);
    });
    return queueMessage(location, created);
  },
  async updateQueue({ queue: message = create(QueueSchema), updateMask }, tasks) {
    const { queues, location, queue } = find(tasks, message.name, "queue");
    return queueMessage(location, await queues.saveQueue(queue, (old) => settingsIn(message, old, updateMask?.paths)));
  },
  async deleteQueue({ name }, tasks) {
    const { queues, queue } = find(tasks, name, "queue");
    await queues.deleteQueue(queue);
    return {};
  },

  // A policy is kept, so that programs which set one up run. The server's tokens alone decide who may call.
  async getIamPolicy({ resource }, tasks) {
    const { queues, queue } = await findQueue(tasks, resource);
    return fromBinary(PolicySchema, Buffer.from((await queues.directory.record(queue))?.policy ?? "", "base64"));
  },
  async setIamPolicy({ resource, policy = create(PolicySchema) }, tasks) {
    const { queues, queue } = find(tasks, resource, "queue");
    await queues.annotate(queue, { policy: Buffer.from(toBinary(PolicySchema, policy)).toString("base64") });
    return policy;
  },
  async testIamPermissions({ resource, permissions }, tasks) {
    const { queues, queue } = find(tasks, resource, "queue");
    return { permissions: (await queues.listQueues()).some(({ name }) => name === queue) ? permissions : [] };
  },

  async listTasks({ parent, responseView, pageSize, pageToken: after }, tasks) {
    if (pageSize < 0) throw invalidArgument("The page size must not be negative.");
    const { queues, queueName, queue } = await findQueue(tasks, parent);
    if (after && after.split("/")[1] !== queue) throw invalidArgument("The page token is not valid.");
    const page = await queues.listTasks(queue, { limit: Math.min(pageSize || MAX_PAGE, MAX_PAGE), after });
    return { tasks: page.tasks.map((task) => taskMessage(queueName, task, responseView)), nextPageToken: page.next };
  },
  async getTask({ name, responseView }, tasks) {
    const { queues, queueName, queue, task } = find(tasks, name, "task");
    return taskMessage(queueName, await queues.getTask(queue, task), responseView);
  },
  async createTask({ parent, task: message, responseView }, tasks) {
    const { queues, queueName, queue } = find(tasks, parent, "queue");
    if (!message) throw invalidArgument("The request has no task.");
    const name = message.name ? find(tasks, message.name, "task", parent).task : undefined;
    const [added] = await queues.intake.add([{ queue, name, ...taskIn(message, tasks.now()) }]);
    if (added instanceof TaskError) throw added;
    return taskMessage(queueName, added!, responseView);
  },
  async deleteTask({ name }, tasks) {
    const { queues, queue, task } = find(tasks, name, "task");
    await queues.deleteTask(queue, task);
    return {};
  },
  async runTask({ name, responseView }, tasks) {
    const { queues, queueName, queue, task } = find(tasks, name, "task");
    return taskMessage(queueName, await queues.runTask(queue, task), responseView);
  },
};

const methodOf = (name: MethodName): DescMethod => CloudTasks.methods.find((method) => method.name === name)!;

/** The body of a REST call is the queue itself where one is written. */
export function jsonSchemaOf(name: MethodName): JsonSchema {
  const { input, output } = methodOf(name);
  return { input: name === "CreateQueue" || name === "UpdateQueue" ? QueueSchema : input, output };
}

export async function serve(tasks: Tasks, name: MethodName, request: Uint8Array): Promise<Bytes> {
  const { localName, input, output } = methodOf(name);
  const reply = await HANDLERS[localName as keyof Methods](decode(input, request) as never, tasks);
  return toBytes(toBinary(output, create(output, reply)));
}
