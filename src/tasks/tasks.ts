// The task queues of one process, for all databases behind one Datastore interface.
import { readFileSync } from "node:fs";
import { projectOf } from "../client/project.js";
import type { Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import { type Clock, wallMicros } from "../protocol/clock.js";
import type { Datastore } from "../protocol/datastore.js";
import { messageOf, SetupError } from "../protocol/status.js";
import { commitWithTasks } from "./commit-guard.js";
import type { Cron } from "./cron/cron.js";
import { Sender } from "./delivery/sender.js";
import { SECRET_VARIABLE } from "./delivery/signature.js";
import { Targets } from "./delivery/targets.js";
import type { Report } from "./dispatch/attempts.js";
import type { TaskOptions } from "./options.js";
import type { DatabaseName, Handlers, Setting } from "./setting.js";
import { TaskQueues } from "./task-queues.js";

export interface TasksOptions extends TaskOptions, Partial<Pick<Setting, "shared" | "remote" | "manual">> {
  /** Where cron jobs run. */
  readonly project?: string;
  readonly database?: string;
  readonly clock?: Clock;
  readonly log?: (message: string) => void;
}

type FromHost = Pick<Setting, "background" | "counts">;

export class Tasks {
  readonly #setting: Setting;
  readonly #sender: Sender;
  readonly #databases = new Map<string, TaskQueues>();
  readonly #stops: (() => unknown)[] = [];
  #cron: Cron | undefined;
  #isClosed = false;

  /** Throws a SetupError. */
  static async open(datastore: Datastore, options: TasksOptions, fromHost: FromHost): Promise<Tasks> {
    const tasks = new Tasks(datastore, options, fromHost);
    try {
      await tasks.#openFiles(options);
      return tasks;
    } catch (error) {
      await tasks.close();
      throw error;
    }
  }

  private constructor(datastore: Datastore, options: TasksOptions, fromHost: FromHost) {
    const { clock = wallMicros, log = () => {}, remote = false, shared = remote, manual = false } = options;
    const targets = new Targets(options);
    const sender = (this.#sender = new Sender(targets, readSecret(options)));
    // A Kindred server sends its own tasks. A client that is told where they go stands in for one.
    const send = remote && targets.isEmpty ? undefined : sender.send.bind(sender);
    const optional = { handlers: undefined, declared: undefined };
    this.#setting = { datastore, clock, log, remote, shared, manual, targets, send, ...fromHost, ...optional };
  }

  /** Whether other processes can reach the data through this one. */
  get isServed(): boolean {
    return this.#setting.targets.ownPort !== undefined;
  }

  now(): number {
    return this.#setting.clock();
  }

  /** One database's queues. From the first call on, its tasks are run. */
  of({ projectId, databaseId }: DatabaseName): TaskQueues {
    const id = `${projectId}/${databaseId}`;
    let queues = this.#databases.get(id);
    if (!queues) {
      const database = { projectId, databaseId };
      // A commit that straddles a reset has to reach the dispatcher that comes after it.
      queues = new TaskQueues(database, this.#setting, (slot) => this.of(database).dispatcher.note(slot));
      this.#databases.set(id, queues);
      if (this.#isClosed) void queues.dispatcher.close(true);
      else queues.dispatcher.refresh();
    }
    return queues;
  }

  /** Carries out, through `next`, a user's commit that may hold tasks. */
  commit(next: Datastore, request: Uint8Array, call: Call): Promise<Bytes> {
    return commitWithTasks(this, next, request, call);
  }

  /** Where nothing runs by itself: adds the cron runs whose time has come, and runs all that is due. */
  async runDue(): Promise<Report[]> {
    await this.#cron?.addRuns();
    const reports: Report[] = [];
    for (const { dispatcher } of this.#databases.values()) reports.push(...(await dispatcher.runDue()));
    return reports;
  }

  /** To be called again whenever there are more of them. */
  setHandlers(handlers: Handlers): void {
    this.#setting.handlers = handlers;
    this.#refresh();
  }

  /** The service whose task target has this `HOST:PORT`. */
  serviceAt(host: string): string | undefined {
    return this.#setting.targets.serviceAt(host);
  }

  /** Tasks for this port of loopback are refused. */
  setOwnPort(port: number | undefined): void {
    this.#setting.targets.ownPort = port;
  }

  /** Stops all attempts, and forgets all that it knows of the data, which has been erased. */
  async forget(): Promise<void> {
    const all = [...this.#databases.values()];
    this.#databases.clear();
    await Promise.all(all.map(({ dispatcher }) => dispatcher.close(true)));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#stops.map((stop) => stop()));
    await Promise.all([...this.#databases.values()].map(({ dispatcher }) => dispatcher.close(false)));
    this.#sender.close();
  }

  async #openFiles({ queueFile, cronFile, project, database = "" }: TasksOptions): Promise<void> {
    const setting = this.#setting;
    if (queueFile !== undefined) {
      const { keepQueueFile } = await import("./files/queue-file.js");
      const stop = await keepQueueFile(queueFile, setting.log, (declared) => {
        setting.declared = declared;
        this.#refresh();
      });
      this.#stops.push(stop);
    }
    if (cronFile !== undefined) {
      const { Cron } = await import("./cron/cron.js");
      const cron = (this.#cron = new Cron(
        () => this.of({ projectId: projectOf(project), databaseId: database }),
        setting,
      ));
      this.#stops.push(() => cron.close());
      await cron.start(cronFile);
    }
  }

  #refresh(): void {
    for (const { dispatcher } of this.#databases.values()) dispatcher.refresh();
  }
}

function readSecret({ taskSecretFile: path }: TaskOptions): string | undefined {
  if (path === undefined) return process.env[SECRET_VARIABLE] || undefined;
  try {
    const secret = readFileSync(path, "utf8").trim();
    if (secret === "") throw new Error("it is empty");
    return secret;
  } catch (error) {
    throw new SetupError(`Cannot read --task-secret-file ${path} (${messageOf(error)}).`);
  }
}
