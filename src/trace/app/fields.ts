import { inspect } from "node:util";
import type { FieldSummary } from "../../models/scope.js";
import type { AppCall } from "../record.js";

type Values = Record<string | symbol, unknown>;

/** How much of a result `escape` looks through. */
const MAX_VISITED = 100_000;

/** Learns which fields of some entities are read, by standing getters in for them until `end`. */
export class FieldWatch {
  readonly #read = new Set<FieldSummary>();
  readonly #values = new Map<object, Values>();

  constructor(
    entities: readonly object[],
    private readonly fields: readonly FieldSummary[],
  ) {
    for (const entity of entities) {
      const values: Values = { ...entity };
      this.#values.set(entity, values);
      for (const field of fields) {
        const { name } = field;
        if (!(name in values)) continue;
        Reflect.defineProperty(entity, name, {
          get: () => (this.#read.add(field), values[name]),
          set: (value) => void (values[name] = value),
        });
      }
      // A log would show "[Getter/Setter]".
      Reflect.defineProperty(entity, inspect.custom, { configurable: true, value: () => ({ ...entity }) });
    }
  }

  /** Makes the entities plain data again. */
  end(): AppCall["fields"] {
    for (const [entity, values] of this.#values) {
      for (const { name } of this.fields) {
        if (name in values && name in entity)
          Reflect.defineProperty(entity, name, { value: values[name], writable: true });
      }
      Reflect.deleteProperty(entity, inspect.custom);
    }
    return { read: [...this.#read], total: this.fields.length };
  }
}

/** Reads all of any entity in `result`, since whoever receives it may do so once nobody is watching. */
export function escape(result: unknown): void {
  const seen = new Set([result]);
  for (const value of seen) {
    if (typeof value !== "object" || value === null || seen.size > MAX_VISITED) continue;
    const isCollection = value instanceof Map || value instanceof Set;
    if (!isCollection && !Array.isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) continue;
    for (const inner of isCollection ? value.values() : Object.values(value)) seen.add(inner);
  }
}
