// What a Kindred instance does with a commit that names the task namespace. An outbox entity becomes a task in the
// same commit, a task that would never run is refused with it, and the dispatcher hears of the rest at once.
import { type Key, KeyUses, readKey, writeKey } from "../data/key.js";
import { Database } from "../data/partition.js";
import { describePath, elementsOf, rootPath, withId } from "../data/path.js";
import type { Value } from "../data/value.js";
import { fieldOf, fieldsOf, keyIn } from "../messages/replies.js";
import { rollbackRequest } from "../messages/requests.js";
import { type Bytes, decodeUtf8, toBuffer, toBytes } from "../protocol/bytes.js";
import { Call } from "../protocol/call.js";
import type { Datastore } from "../protocol/datastore.js";
import { invalidArgument } from "../protocol/status.js";
import { DISPATCHER_HEADER, TASK_NAMESPACE } from "../protocol/tasks.js";
import { bytesField, bytesTag, WireReader } from "../protocol/wire.js";
import { TaskError } from "./errors.js";
import { checkTask } from "./new-task.js";
import { readOutbox } from "./outbox.js";
import { decodeRecord, decodeTask, KINDS, slotIn, valuesOf } from "./records.js";
import { laneStartOf } from "./slot.js";
import { idOf, STATES, type Task } from "./task.js";
import type { TaskQueues } from "./task-queues.js";
import type { Tasks } from "./tasks.js";

const TRANSACTION = bytesTag(1);
const MUTATION = bytesTag(6);
const PROJECT = bytesTag(8);
const DATABASE = bytesTag(9);
const [INSERT, UPDATE, UPSERT, DELETE] = [4, 5, 6, 7].map(bytesTag) as [number, number, number, number];
const MUTATION_RESULT = bytesTag(3);
const RESULT_KEY = bytesTag(3);

/** What to do about one mutation. */
interface Verdict {
  readonly replacement?: Bytes;
  /** The key that the client is told its outbox entity got. */
  readonly key?: Bytes;
  readonly committed?: () => void;
}

export async function commitWithTasks(tasks: Tasks, next: Datastore, bytes: Uint8Array, call: Call): Promise<Bytes> {
  const request = toBytes(bytes);
  const text = (tag: number): string => decodeUtf8(fieldOf(request, tag));
  const database = Database.of(call.projectId ?? text(PROJECT), text(DATABASE));
  const verdicts: Verdict[] = [];
  try {
    for (const mutation of fieldsOf(request, MUTATION)) {
      if (call.isPauseDue()) await call.pause();
      verdicts.push(await judge(tasks, database, mutation, call));
    }
  } catch (error) {
    // A commit ends its transaction even when it fails, and clients count on that.
    const transaction = fieldOf(request, TRANSACTION);
    const partition = database.partition("", "", "");
    if (transaction) await next.rollback(rollbackRequest(partition, transaction), new Call()).catch(() => {});
    // To a Datastore client, NOT_FOUND would speak of an entity.
    throw error instanceof TaskError && error.status !== "ALREADY_EXISTS" ? invalidArgument(error.message) : error;
  }
  const rewritten = replaceEach(request, MUTATION, (mutation, i) => verdicts[i]!.replacement ?? mutation);
  try {
    const reply = await next.commit(toBuffer(rewritten), call);
    return replaceEach(reply, MUTATION_RESULT, (result, i) => {
      const { key } = verdicts[i]!;
      return key ? bytesField(RESULT_KEY, key) + result : result;
    });
  } finally {
    // A commit that reports a failure may have been made.
    for (const { committed } of verdicts) committed?.();
  }
}

async function judge(tasks: Tasks, database: Database, mutation: Bytes, call: Call): Promise<Verdict> {
  const operation = [INSERT, UPDATE, UPSERT, DELETE].find((tag) => fieldOf(mutation, tag) !== "");
  if (operation === undefined) return {};
  const subject = fieldOf(mutation, operation);
  const wireKey = operation === DELETE ? subject : keyIn(subject);
  if (!wireKey.includes(TASK_NAMESPACE)) return {};
  const key = readKey(wireKey, database, KeyUses.create);
  if (key.partition.namespaceId !== TASK_NAMESPACE) return {};

  const queues = tasks.of(database);
  const queueChanged = (): void => {
    queues.directory.forget();
    queues.dispatcher.refresh();
  };
  if (operation === DELETE) return key.kind === KINDS.queue ? { committed: queueChanged } : {};
  if (key.kind === KINDS.outbox) return judgeOutbox(queues, key, subject, tasks.now());
  if (key.kind !== KINDS.task && key.kind !== KINDS.queue && key.kind !== KINDS.usage) {
    throw invalidArgument(
      `The namespace ${TASK_NAMESPACE} is for task queues. To add a task, use the kind ${KINDS.outbox}.`,
    );
  }
  const values = valuesOf(subject);
  if (key.kind !== KINDS.task) {
    decodeRecord(values);
    return key.kind === KINDS.queue ? { committed: queueChanged } : {};
  }
  const task = readStored(key, values);
  if (operation === INSERT && !call.requestMetadata?.[DISPATCHER_HEADER]) {
    await queues.intake.admit(task);
    if (task.handler !== undefined && tasks.isServed) await queues.directory.publish();
  }
  return { committed: () => queues.note(slotIn(values)) };
}

/** A task in its stored form comes from the model library, from an import, or from someone who has edited it. */
function readStored(key: Key, values: ReadonlyMap<Bytes, Value>): Task {
  const task = decodeTask(values);
  try {
    if (task.state !== "tombstone") checkTask(task);
    const { due, eta, created, attempts, responses, executions } = task;
    const isWhole = [due, eta, created, attempts, responses, executions].every(Number.isSafeInteger);
    const isInPlace = slotIn(values).startsWith(laneStartOf(task)) && key.path === rootPath(KINDS.task, idOf(task));
    if (isWhole && isInPlace && STATES.includes(task.state)) return task;
  } catch (error) {
    if (error instanceof TaskError) throw error;
  }
  throw invalidArgument(
    `${describePath(key.path)} is not a task as Kindred stores them. Change tasks through the API.`,
  );
}

async function judgeOutbox({ intake }: TaskQueues, key: Key, entity: Bytes, now: number): Promise<Verdict> {
  const [{ id } = { id: undefined }, child] = elementsOf(key.path);
  if (child) throw invalidArgument(`An ${KINDS.outbox} entity cannot have a parent.`);
  const task = readOutbox(entity, id, now);
  await intake.admit(task);
  const { mutation, committed } = intake.encode(task);
  const given = key.complete ? undefined : writeKey(key.partition, withId(key.path, Number(task.name)));
  return { replacement: mutation, key: given, committed };
}

/** The message with other contents in each field that has the tag. */
function replaceEach(message: Bytes, wanted: number, replace: (content: Bytes, index: number) => Bytes): Bytes {
  let result = "";
  const reader = new WireReader(message);
  for (let index = 0, start = 0, tag = reader.tag(); tag !== 0; start = reader.position, tag = reader.tag()) {
    if (tag === wanted) result += bytesField(tag, replace(reader.bytes(), index++));
    else {
      reader.skip(tag);
      result += message.slice(start, reader.position);
    }
  }
  return result;
}
