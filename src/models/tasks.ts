// Work that is promised in a transaction, and done after it.
import { isDate, isUint8Array } from "node:util/types";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { joinEntity, splitEntity } from "../data/value.js";
import { encodeUtf8, toBytes } from "../protocol/bytes.js";
import { invalidArgument, StatusError } from "../protocol/status.js";
import { checkHandlerName } from "../tasks/queue.js";
import { faultInRetry, type Retry } from "../tasks/retry.js";
import type { NewTask } from "../tasks/task.js";
import { checkSettings } from "./errors.js";
import { describe } from "./key.js";
import { operation } from "./operation.js";
import type { Fields, Inputs, Simplify, Values } from "./schema/field-types.js";
import type { Actor } from "./scope.js";
import type { Write } from "./session/commit.js";
import { TransactionSession } from "./session/transaction-session.js";
import { fieldRules, schemaRules } from "./tasks/check.js";
import { checkCurrent, define, type Definition, linkOf, type TaskContext } from "./tasks/handlers.js";
import { encodePayload } from "./tasks/payload.js";

export type { Retry };

export interface TaskSettings {
  /** A queue of the queue file. By default a task has a queue of its own name, which needs no declaration. */
  readonly queue?: string;
  /** Overrides these settings of the queue. */
  readonly retry?: Partial<Retry>;
  /** How long one attempt may take. By default 600. */
  readonly deadlineSeconds?: number;
}

export interface EnqueueOptions extends TaskSettings {
  /** While a task has this name in the queue, and for 9 days after, another with it is refused with ALREADY_EXISTS. */
  readonly name?: string;
  /** It does not run before this time. */
  readonly eta?: Date;
  readonly delaySeconds?: number;
}

export interface TaskHandle<Payload> {
  readonly name: string;
  /** Inside `transaction()` the task exists exactly if that commits. Gives the name of the task that it adds. */
  enqueue(payload: Payload, options?: EnqueueOptions): Promise<string>;
}

const SETTINGS = ["queue", "retry", "deadlineSeconds"];
const ENQUEUE_OPTIONS = [...SETTINGS, "name", "eta", "delaySeconds"];
const REQUEST_OPTIONS = [...ENQUEUE_OPTIONS, "method", "headers", "body", "service"];

type Handler<Payload> = (payload: Payload, context: TaskContext) => unknown;

/**
 * Defines a function that runs in the background, at least once for each `enqueue`, until it returns without throwing.
 * It runs inside `db.run`, in the namespace of the code that enqueued it. Its payload is described by any Standard Schema
 * or by fields as a model's are, and is checked when it is enqueued and again when it runs.
 */
export function task<Schema extends StandardSchemaV1>(
  name: string,
  payload: Schema,
  handler: Handler<StandardSchemaV1.InferOutput<Schema>>,
  settings?: TaskSettings,
): TaskHandle<StandardSchemaV1.InferInput<Schema>>;
export function task<Fs extends Fields>(
  name: string,
  payload: Fs,
  handler: Handler<Simplify<Values<Fs>>>,
  settings?: TaskSettings,
): TaskHandle<Simplify<Inputs<Fs>>>;
export function task(
  name: string,
  schema: StandardSchemaV1 | Fields,
  handler: Handler<never>,
  settings: TaskSettings = {},
): TaskHandle<unknown> {
  checkHandlerName(name);
  if (typeof handler !== "function") throw invalidArgument(`Write task("${name}", payloadSchema, handler).`);
  checkSettings(`The settings of the task ${name}`, settings, SETTINGS);
  const fault = faultInRetry(settings.retry ?? {});
  if (fault) throw invalidArgument(`The retry settings of the task ${name} are not valid: ${fault}.`);
  const subject = `payload of the task ${name}`;
  const rules =
    "~standard" in schema ? schemaRules(subject, schema as StandardSchemaV1) : fieldRules(subject, name, schema);
  const definition: Definition = {
    source: String(handler),
    handle: async (payload, context) => handler((await rules.check(payload)) as never, context),
  };
  define(name, definition);
  return {
    name,
    enqueue: (payload, options = {}) =>
      operation((actor) => {
        checkCurrent(name, definition);
        checkSettings("The options of enqueue()", options, ENQUEUE_OPTIONS);
        // The caller may change the payload as soon as this returns.
        const whole = rules.complete(payload);
        const body = encodePayload(subject, whole);
        const { queue = settings.queue, deadlineSeconds = settings.deadlineSeconds } = options;
        const merged = { ...options, queue, deadlineSeconds, retry: { ...settings.retry, ...options.retry } };
        return add(actor, { handler: name, body }, merged, () => rules.check(whole));
      }),
  };
}

export interface RequestOptions extends EnqueueOptions {
  /** By default POST. */
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>> | Iterable<readonly [name: string, value: string]>;
  readonly body?: string | Uint8Array;
  /** Chooses among the task targets. */
  readonly service?: string;
}

/** Adds a task that is an HTTP request, to a path of the task target or to a full URL. Otherwise it is like `enqueue`. */
export function enqueueRequest(url: string, options: RequestOptions = {}): Promise<string> {
  return operation((actor) => {
    checkSettings("The options of enqueueRequest()", options, REQUEST_OPTIONS);
    const { method, headers = {}, body = "", service } = options;
    if (typeof url !== "string") throw invalidArgument(`A task's URL is a string, not ${describe(url)}.`);
    if (typeof body !== "string" && !isUint8Array(body)) {
      throw invalidArgument(`A task's body is a string or bytes, not ${describe(body)}. Try JSON.stringify().`);
    }
    const lines = (Symbol.iterator in headers ? [...(headers as Iterable<unknown[]>)] : Object.entries(headers)).map(
      ([name, value]) => [String(name), String(value)] as const,
    );
    const bytes = typeof body === "string" ? encodeUtf8(body) : toBytes(body);
    return add(actor, { url, method, headers: lines, body: bytes, service }, options);
  });
}

function add(actor: Actor, what: NewTask, options: EnqueueOptions, check?: () => Promise<unknown>): Promise<string> {
  const { session, partition, caller } = actor;
  const { queue, name, retry, deadlineSeconds, eta: date, delaySeconds } = options;
  if (date !== undefined && delaySeconds !== undefined)
    throw invalidArgument("Give a task an eta or a delay, not both.");
  if (date !== undefined && !isDate(date)) throw invalidArgument(`A task's eta is a Date, not ${describe(date)}.`);
  const delayed = delaySeconds === undefined ? undefined : session.connection.options.clock() + delaySeconds * 1e6;
  const eta = date ? Number(date) * 1000 : delayed;
  return session.inTurn(actor, undefined, async () => {
    await check?.();
    const { intake } = await linkOf(session.connection).queues();
    const namespace = partition.namespaceId;
    const { task, entity, committed } = await intake.prepare({
      queue,
      name,
      retry,
      deadlineSeconds,
      eta,
      namespace,
      ...what,
    });
    const { key = "", properties } = splitEntity(entity);
    const write: Write = {
      operation: "insert",
      key,
      kind: "Task",
      isComplete: true,
      properties: joinEntity(undefined, properties),
      shared: false,
      caller,
    };
    if (session instanceof TransactionSession) {
      if (session.written(key))
        throw new StatusError("ALREADY_EXISTS", `This transaction has added a task named ${name}.`);
      session.add(write);
      session.afterCommit.push(committed);
    } else {
      await session.write(write);
      committed();
    }
    return task.name;
  });
}
