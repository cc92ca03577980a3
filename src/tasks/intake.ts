// How tasks get into one database.
import { KeyUses, readKey } from "../data/key.js";
import { Database } from "../data/partition.js";
import { elementsOf } from "../data/path.js";
import { keyIn, type Result } from "../messages/replies.js";
import { CommitMode, mutation } from "../messages/requests.js";
import type { Bytes } from "../protocol/bytes.js";
import { StatusError } from "../protocol/status.js";
import type { Directory } from "./directory.js";
import { TaskError } from "./errors.js";
import { createTask } from "./new-task.js";
import { readOutbox } from "./outbox.js";
import type { Queue } from "./queue.js";
import { encodeTask, KINDS } from "./records.js";
import type { Setting } from "./setting.js";
import { newSlot } from "./slot.js";
import { isTaken, type StoredTask, type Table } from "./table.js";
import { idOf, isAppEngineStyle, type NewTask, type Task } from "./task.js";

/** A task that exists exactly if its mutation is committed. */
export interface PreparedTask {
  readonly task: Task;
  /** An encoded Entity. */
  readonly entity: Bytes;
  /** An encoded Mutation that inserts it. It fails the commit with ALREADY_EXISTS if the name has been taken meanwhile. */
  readonly mutation: Bytes;
  /** Wakes the dispatcher. A commit through a Kindred instance does that by itself. */
  readonly committed: () => void;
}

export class Intake {
  constructor(
    private readonly table: Table,
    private readonly directory: Directory,
    private readonly setting: Setting,
    private readonly note: (slot: string) => void,
  ) {}

  /** Adds each task that is not refused. */
  async add(given: readonly NewTask[]): Promise<(Task | TaskError)[]> {
    const now = this.setting.clock();
    const admitted = await Promise.all(given.map((task) => this.#create(task, now).catch(keepRefusal)));
    const results = await this.#checkNames(admitted);
    const prepared = results.flatMap((task) => (task instanceof TaskError ? [] : [this.encode(task)]));
    try {
      await this.table.commit(prepared.map(({ mutation }) => mutation));
    } catch (error) {
      if (!isTaken(error)) throw error;
      // Another call has just taken one of the names.
      return await Promise.all(results.map(async (task) => (task instanceof TaskError ? task : this.#insert(task))));
    } finally {
      for (const task of prepared) task.committed();
    }
    return results;
  }

  /** Throws a TaskError. */
  async prepare(given: NewTask): Promise<PreparedTask> {
    const task = createTask(given, this.setting.clock());
    await this.admit(task);
    return this.encode(task);
  }

  /** Throws a TaskError unless the task's queue takes it, its target is allowed and its name is free. */
  async admit(task: Task): Promise<void> {
    await this.#checkDestination(task);
    const [result] = task.named ? await this.#checkNames([task]) : [];
    if (result instanceof TaskError) throw result;
  }

  encode(task: Task): PreparedTask {
    const slot = newSlot(task);
    const entity = encodeTask(this.table.partition, task, slot);
    return { task, entity, mutation: mutation("insert", entity), committed: () => this.note(slot) };
  }

  /** Turns into tasks the outbox entities that no Kindred server has seen. One that is refused stays, and is logged once. */
  async adopt(refused: Set<string>): Promise<void> {
    for (let start = ""; ;) {
      const { results, end } = await this.table.query({ kind: KINDS.outbox, start, limit: 25 });
      if (results.length === 0) return;
      await Promise.all(results.map((result) => this.#adopt(result, refused)));
      start = end;
    }
  }

  async #adopt({ entity, version }: Result, refused: Set<string>): Promise<void> {
    const { projectId, databaseId } = this.table.partition;
    const key = keyIn(entity);
    const { id } = elementsOf(readKey(key, Database.of(projectId, databaseId), KeyUses.change).path).at(-1)!;
    try {
      const task = readOutbox(entity, id, this.setting.clock());
      await this.#checkDestination(task);
      const isDuplicate = (await this.#checkNames([task]))[0] instanceof TaskError;
      const prepared = this.encode(task);
      // The update fails the commit if another dispatcher has been first.
      const mutations = [mutation("update", entity), mutation("delete", key)];
      await this.table.commit(isDuplicate ? mutations : [...mutations, prepared.mutation], CommitMode.singleUse);
      prepared.committed();
    } catch (error) {
      const isLost = error instanceof StatusError && ["NOT_FOUND", "ALREADY_EXISTS", "ABORTED"].includes(error.status);
      if (!(error instanceof TaskError) && !isLost) throw error;
      if (!(error instanceof TaskError) || refused.has(key + version)) return;
      refused.add(key + version);
      this.setting.log(`The ${KINDS.outbox} entity ${id} stays where it is. ${error.message}`);
    }
  }

  async #create(given: NewTask, now: number): Promise<Task> {
    const task = createTask(given, now);
    await this.#checkDestination(task);
    return task;
  }

  async #insert(task: Task): Promise<Task | TaskError> {
    for (;;) {
      const prepared = this.encode(task);
      try {
        await this.table.commit([prepared.mutation]);
        prepared.committed();
        return task;
      } catch (error) {
        if (!isTaken(error)) throw error;
        // An earlier commit of the same long list has added it.
        if (!task.named) return task;
        const [result] = await this.#checkNames([task]);
        if (result instanceof TaskError) return result;
      }
    }
  }

  async #checkDestination(task: Task): Promise<void> {
    const { targets, manual, send } = this.setting;
    const find = (): Promise<Queue> => this.directory.get(task.queue, task.handler);
    let queue = await find();
    if (queue.origin === "dropped") {
      // Another server may have created it a moment ago.
      this.directory.catchUp();
      queue = await find();
    }
    const { origin, mode, target = task.service } = queue;
    if (origin === "dropped") {
      throw new TaskError(
        "unknownQueue",
        `Queue does not exist: ${task.queue}. Declare it in the file of --queue-file, or create it with the Cloud Tasks API.`,
      );
    }
    if (mode === "pull") {
      throw new TaskError(
        "pullQueue",
        `${task.queue} is a pull queue. Kindred has push queues only, so it takes no tasks.`,
      );
    }
    // A test may want to see a task without running it.
    const waits = (manual || task.mayWait) && isAppEngineStyle(task) && !targets.hasServices;
    if (task.url !== undefined && send && !waits) targets.resolve(task.url, target);
  }

  /** Puts a refusal in place of each task whose name is taken. Removes the tombstones that have expired. */
  async #checkNames(tasks: readonly (Task | TaskError)[]): Promise<(Task | TaskError)[]> {
    const named = tasks.filter((task): task is Task => !(task instanceof TaskError) && task.named);
    if (named.length === 0) return [...tasks];
    const now = this.setting.clock();
    const isExpired = ({ task }: StoredTask): boolean => task.state === "tombstone" && task.due <= now;
    const found = await this.table.get(named);
    await this.table.replace(found.filter(isExpired).map((stored) => [stored, undefined]));
    const holders = new Map(found.filter((stored) => !isExpired(stored)).map(({ task }) => [idOf(task), task]));
    return tasks.map((task) => {
      if (task instanceof TaskError) return task;
      const holder = holders.get(idOf(task));
      holders.set(idOf(task), holder ?? task);
      return holder ? nameIsTaken(holder) : task;
    });
  }
}

function keepRefusal(error: unknown): TaskError {
  if (error instanceof TaskError) return error;
  throw error;
}

function nameIsTaken({ queue, name, state, due }: Task): TaskError {
  if (state !== "tombstone") return new TaskError("exists", `The task ${name} already exists in the queue ${queue}.`);
  const until = new Date(due / 1000).toISOString();
  return new TaskError(
    "tombstoned",
    `A task named ${name} existed too recently in the queue ${queue}. The name is free from ${until}.`,
  );
}
