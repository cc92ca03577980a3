// The stored format. All entities are roots in the task namespace, and only `slot` is indexed.
//
//   kind      name                    properties
//   Task      <queue>/<task name>     format, slot (see slot.ts), json (the rest of a `Task`), body
//   Queue     <queue>                 format, json (what the API has set)
//   Queue     *file                   format, json (a server's queue file, for dispatchers in other processes)
//   Usage     <queue>                 format, json (the share of its limits that each dispatcher has)
//   Usage     *cron                   format, json (when cron first ran)
//   Outbox    any                     written by users; see outbox.ts
import { writeKey } from "../data/key.js";
import type { Partition } from "../data/partition.js";
import { rootPath } from "../data/path.js";
import { integerValue, joinEntity, joinValue, numberIn, type Property, splitEntity } from "../data/value.js";
import { splitValue, Type, type Value } from "../data/value.js";
import { type Bytes, decodeUtf8, encodeUtf8 } from "../protocol/bytes.js";
import { StatusError } from "../protocol/status.js";
import { TASK_NAMESPACE } from "../protocol/tasks.js";
import { laneOf, timeOf } from "./slot.js";
import { BLANK_TASK, idOf, type Task } from "./task.js";

export const KINDS = { task: "Task", queue: "Queue", usage: "Usage", outbox: "Outbox" } as const;
export const SLOT = "slot";

const FORMAT = 1;
const FORMAT_PROPERTY: Property = { name: "format", value: joinValue({ ...integerValue(FORMAT), excluded: true }) };

export const keyOf = (partition: Partition, kind: string, name: string | number): Bytes =>
  writeKey(partition, rootPath(kind, name));

export const taskKey = (partition: Partition, task: Pick<Task, "queue" | "name">): Bytes =>
  keyOf(partition, KINDS.task, idOf(task));

export const stringValue = (text: string, excluded = false): Bytes =>
  joinValue({ type: Type.string, content: encodeUtf8(text), meaning: 0, excluded });

export function encodeRecord(key: Bytes, content: object, more: readonly Property[] = []): Bytes {
  return joinEntity(key, [
    FORMAT_PROPERTY,
    { name: "json", value: stringValue(JSON.stringify(content), true) },
    ...more,
  ]);
}

export function encodeTask(partition: Partition, task: Task, slot: string): Bytes {
  return encodeRecord(taskKey(partition, task), { ...task, state: undefined, due: undefined, body: undefined }, [
    { name: "body", value: joinValue({ type: Type.blob, content: task.body, meaning: 0, excluded: true }) },
    { name: SLOT, value: stringValue(slot) },
  ]);
}

export function valuesOf(entity: Bytes): Map<Bytes, Value> {
  return new Map(splitEntity(entity).properties.map(({ name, value }) => [name, splitValue(value)]));
}

export const slotIn = (values: ReadonlyMap<Bytes, Value>): string => values.get(SLOT)?.content ?? "";

/** Throws FAILED_PRECONDITION for an entity that is not in this format. */
export function decodeRecord<Content>(values: ReadonlyMap<Bytes, Value>): Content {
  const stated = values.get("format");
  const format = stated && numberIn(stated);
  if (format !== undefined && Number(format) !== FORMAT) {
    throw unreadable(`is in task format ${format}, and this version of Kindred knows only format ${FORMAT}`);
  }
  try {
    const content: unknown = JSON.parse(decodeUtf8(values.get("json")?.content ?? ""));
    if (format !== undefined && content instanceof Object) return content as Content;
  } catch {
    // The message below says more than the parser's.
  }
  throw unreadable(`was not written by Kindred. To add a task, use the kind ${KINDS.outbox}`);
}

export function decodeTask(values: ReadonlyMap<Bytes, Value>): Task {
  const slot = slotIn(values);
  const body = values.get("body")?.content ?? "";
  return { ...BLANK_TASK, ...decodeRecord<Task>(values), state: laneOf(slot).state, due: timeOf(slot), body };
}

const unreadable = (cause: string): StatusError =>
  new StatusError("FAILED_PRECONDITION", `An entity in the namespace ${TASK_NAMESPACE} ${cause}.`);
