// The queues and tasks of one database, as the APIs, the console and the library see them.
import { Partition } from "../data/partition.js";
import { StatusError } from "../protocol/status.js";
import { TASK_NAMESPACE } from "../protocol/tasks.js";
import { Backlog, LIVE_STATES, PAGE, type QueueStatistics } from "./backlog.js";
import { Directory, type QueueRecord } from "./directory.js";
import { Dispatcher } from "./dispatch/dispatcher.js";
import { TaskError } from "./errors.js";
import { Intake } from "./intake.js";
import { checkTaskName } from "./new-task.js";
import { checkQueueName, CRON_QUEUE, type Queue, type QueueSettings, tombstoneSeconds } from "./queue.js";
import type { DatabaseName, Setting } from "./setting.js";
import type { Lane } from "./slot.js";
import { type StoredTask, Table } from "./table.js";
import { remainsOf, type Task } from "./task.js";

const DELETED_NAME_SECONDS = 7 * 86_400;

export interface TaskPage {
  readonly tasks: Task[];
  /** The `after` of the next page, if there may be one. */
  readonly next: string | undefined;
}

export class TaskQueues {
  readonly intake: Intake;
  readonly directory: Directory;
  readonly dispatcher: Dispatcher;
  readonly table: Table;
  readonly #backlog: Backlog;

  /** @param note Tells the database's dispatcher of a task that has been committed. */
  constructor(
    { projectId, databaseId }: DatabaseName,
    private readonly setting: Setting,
    readonly note: (slot: string) => void,
  ) {
    this.table = new Table(setting.datastore, new Partition(projectId, databaseId, TASK_NAMESPACE));
    this.#backlog = new Backlog(this.table, note);
    this.directory = new Directory(this.table, setting);
    this.intake = new Intake(this.table, this.directory, setting, note);
    const refused = new Set<string>();
    const adopt = async (): Promise<void> => (setting.remote && setting.send ? this.intake.adopt(refused) : undefined);
    this.dispatcher = new Dispatcher(this.table, this.directory, setting, adopt);
  }

  /** Those of the file in its order, then those that were created or changed, then others that have tasks. */
  async listQueues(): Promise<Queue[]> {
    this.directory.catchUp();
    const lanes = await this.#backlog.lanes();
    const names = new Set([...(await this.directory.names()), ...lanes.map(({ queue }) => queue)]);
    return Promise.all(
      [...names].map((name) =>
        this.#describe(
          name,
          lanes.filter(({ queue }) => queue === name),
        ),
      ),
    );
  }

  async getQueue(name: string): Promise<Queue> {
    if (name !== CRON_QUEUE) checkQueueName(name);
    this.directory.catchUp();
    const queue = await this.directory.get(name);
    if (queue.origin !== "dropped") return queue;
    const lanes = await this.#backlog.lanes(name);
    if (lanes.length > 0 || (await this.directory.record(name))) return this.#describe(name, lanes);
    throw new TaskError("unknownQueue", `Queue does not exist: ${name}.`);
  }

  /** `settle` gets the settings of the queue if it has been created before, and gives the new ones or throws. */
  async saveQueue(name: string, settle: (existing: QueueSettings | undefined) => QueueSettings): Promise<Queue> {
    checkQueueName(name);
    const queue = await this.directory.get(name);
    if (queue.origin === "file") {
      settle(queue);
      throw belongsToFile(name);
    }
    await this.directory.update(name, ({ deleted = -Infinity, ...record }) => {
      if (this.setting.clock() < deleted + DELETED_NAME_SECONDS * 1e6) {
        throw new StatusError(
          "FAILED_PRECONDITION",
          `The queue cannot be created because a queue with this name existed too recently: ${name}.`,
        );
      }
      return { ...record, settings: settle(record.settings) };
    });
    return this.#changed(name);
  }

  /** Its tasks go with it. */
  async deleteQueue(name: string): Promise<void> {
    const queue = await this.getQueue(name);
    if (queue.origin === "file") throw belongsToFile(name);
    await this.directory.update(name, () => ({ name, deleted: this.setting.clock() }));
    await this.#backlog.removeAll(queue, this.setting.clock());
  }

  /** Keeps something with a queue that exists, and gives the queue as it was. */
  async annotate(name: string, notes: Pick<QueueRecord, "paused" | "purged" | "policy">): Promise<Queue> {
    const queue = await this.getQueue(name);
    const builtIn = queue.origin === "builtIn";
    await this.directory.update(name, (record) => ({ ...record, ...notes, builtIn, deleted: undefined }));
    return queue;
  }

  /** A paused queue still takes tasks, and attempts that have begun go on. */
  async setPaused(name: string, paused: boolean): Promise<Queue> {
    await this.annotate(name, { paused });
    return this.#changed(name);
  }

  /** Deletes all tasks that were added before the call, failed ones too. */
  async purge(name: string): Promise<Queue> {
    const purged = this.setting.clock();
    await this.#backlog.removeAll(await this.annotate(name, { purged }), purged);
    return this.getQueue(name);
  }

  /** Each count stops at `max`, and takes time in proportion to it. */
  statistics(name: string, max = 100_000): Promise<QueueStatistics> {
    return this.#backlog.statistics(name, max);
  }

  /** By state, then by handler, then by time. A page may be short of the limit although more follows. */
  async listTasks(queue: string, { states = LIVE_STATES, limit = PAGE, after = "" } = {}): Promise<TaskPage> {
    const page = await this.#backlog.page(queue, states, limit, after);
    return { tasks: page.stored.map(({ task }) => task), next: page.next };
  }

  /** Gives a tombstone too. */
  async findTask(queue: string, name: string): Promise<Task | undefined> {
    return (await this.#find(queue, name))?.task;
  }

  async getTask(queue: string, name: string): Promise<Task> {
    return (await this.#get(queue, name)).task;
  }

  async deleteTask(queue: string, name: string): Promise<void> {
    const until = this.setting.clock() + tombstoneSeconds(await this.directory.get(queue)) * 1e6;
    await this.#change(queue, name, (task) => remainsOf(task, until));
  }

  /** Has the task run now, whatever its time and its queue's state and limits. A failed task gets one more attempt. */
  async runTask(queue: string, name: string): Promise<Task> {
    const now = this.setting.clock();
    const force = (task: Task): Task =>
      task.state === "running" ? task : { ...task, state: "forced", due: now, eta: now };
    return (await this.#change(queue, name, force))!;
  }

  /** Gives each failed task one more attempt, within the queue's limits. Gives their number. */
  retryFailed(queue: string): Promise<number> {
    const now = this.setting.clock();
    return this.#backlog.changeAll(queue, ["failed"], (stored) =>
      stored.task.due <= now ? [[stored, { ...stored.task, state: "pending", due: now, eta: now }]] : [],
    );
  }

  async #changed(name: string): Promise<Queue> {
    this.dispatcher.refresh();
    return this.getQueue(name);
  }

  /** A handler's own queue is known only by its tasks, or by its record. */
  async #describe(name: string, lanes: readonly Lane[]): Promise<Queue> {
    const handlers = [(await this.directory.record(name))?.builtIn ? name : "", ...lanes.map(({ handler }) => handler)];
    const views = await Promise.all(handlers.map((handler) => this.directory.get(name, handler)));
    return views.find(({ origin }) => origin !== "dropped") ?? views[0]!;
  }

  async #find(queue: string, name: string): Promise<StoredTask | undefined> {
    if (queue !== CRON_QUEUE) checkQueueName(queue);
    checkTaskName(name);
    return (await this.table.get([{ queue, name }]))[0];
  }

  async #get(queue: string, name: string): Promise<StoredTask> {
    const stored = await this.#find(queue, name);
    if (stored && stored.task.state !== "tombstone") return stored;
    const cause = stored
      ? "The task no longer exists, though a task with this name existed recently"
      : "Task does not exist";
    throw new TaskError("unknownTask", `${cause}: ${name} in the queue ${queue}.`);
  }

  /** Nothing is written if `change` gives back the same task. */
  async #change(queue: string, name: string, change: (task: Task) => Task | undefined): Promise<Task | undefined> {
    for (;;) {
      const stored = await this.#get(queue, name);
      const next = change(stored.task);
      if (next === stored.task || (await this.#backlog.replace([[stored, next]])) === 1) return next;
    }
  }
}

const belongsToFile = (name: string): StatusError =>
  new StatusError("FAILED_PRECONDITION", `The queue ${name} is declared in the queue file. Change it there.`);
