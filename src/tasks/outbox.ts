// The entity by which a program in any language adds a task inside its own transaction.
import { quote } from "../data/names.js";
import type { PathElement } from "../data/path.js";
import { microsOf, splitTimestamp } from "../data/time.js";
import { numberIn, splitArray, splitValue, Type, type Value } from "../data/value.js";
import { decodeUtf8 } from "../protocol/bytes.js";
import { TaskError } from "./errors.js";
import { createTask } from "./new-task.js";
import { KINDS, valuesOf } from "./records.js";
import type { Header, NewTask, Task } from "./task.js";

const PROPERTIES = ["url", "queue", "body", "method", "headers", "eta", "delay", "service", "namespace"];

/** `id` is that of the entity's key. A name makes a named task. Throws a TaskError. */
export function readOutbox(entity: string, id: PathElement["id"], now: number): Task {
  const values = new Map([...valuesOf(entity)].filter(([, value]) => !isBlank(value)));
  const unknown = [...values.keys()].find((name) => !PROPERTIES.includes(name));
  if (unknown !== undefined) {
    throw invalid(`has no property ${quote(decodeUtf8(unknown))}. It takes ${PROPERTIES.join(", ")}`);
  }
  const read = <T>(name: string, expected: string, convert: (value: Value) => T | undefined): T | undefined => {
    const value = values.get(name);
    const result = value && convert(value);
    if (value && result === undefined) throw invalid(`needs ${expected} for "${name}"`);
    return result;
  };
  const text = (name: string): string | undefined => read(name, "a string", textOf);

  const url = text("url");
  if (url === undefined) throw invalid('needs the property "url"');
  const eta = read("eta", "a timestamp", timeOf);
  const delay = read("delay", "a number of seconds", numberIn);
  if (eta !== undefined && delay !== undefined) throw invalid('takes "eta" or "delay", but not both');
  const given: NewTask = {
    url,
    queue: text("queue"),
    name: typeof id === "string" ? id : undefined,
    method: text("method"),
    headers: read("headers", 'an embedded entity of strings, or a list of "Name: value"', headersOf),
    body: read("body", "a string or bytes", (value) => (isText(value) ? value.content : undefined)),
    service: text("service"),
    namespace: text("namespace"),
    eta: eta ?? now + Number(delay ?? 0) * 1e6,
  };
  const task = createTask(given, now);
  return typeof id === "string" || id === undefined ? task : { ...task, name: String(id) };
}

/** What a struct's unset fields become, Go's zero time among them. */
function isBlank(value: Value): boolean {
  if (value.type === Type.timestamp) return splitTimestamp(value.content).seconds <= 0;
  return value.type === Type.null || value.content === "" || Number(numberIn(value)) === 0;
}

const isText = ({ type }: Value): boolean => type === Type.string || type === Type.blob;

const textOf = (value: Value): string | undefined => (isText(value) ? decodeUtf8(value.content) : undefined);

const timeOf = ({ type, content }: Value): number | undefined =>
  type === Type.timestamp ? Number(microsOf(splitTimestamp(content))) : undefined;

function headersOf(value: Value): Header[] | undefined {
  const pairs =
    value.type === Type.entity
      ? [...valuesOf(value.content)].map(([name, inner]) => [decodeUtf8(name), textOf(inner)])
      : (value.type === Type.array ? splitArray(value.content).map(splitValue) : [value]).map(
          (line) => /^([^:]*):[ \t]*(.*)$/s.exec(textOf(line) ?? "")?.slice(1) ?? [],
        );
  return pairs.every(([, text]) => text !== undefined) ? pairs.map(([name, text]) => [name!, text!]) : undefined;
}

const invalid = (cause: string): TaskError => new TaskError("invalidTask", `An ${KINDS.outbox} entity ${cause}.`);
