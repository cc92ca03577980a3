// Filters as people fill them in. Their text only ever becomes a value in a structured query.
import type { Value } from "../../src/server/console/api.js";
import type { Partition } from "../lib/datastore.js";
import { isScalar, SCALARS, type ScalarType } from "../values/scalars.js";

export const KEY_PROPERTY = "__key__";

/** `op` is Datastore's name for it. One without needs a scan. */
export const OPERATORS = {
  "=": { label: "=", op: "EQUAL" },
  "!=": { label: "≠", op: "NOT_EQUAL" },
  "<": { label: "<", op: "LESS_THAN" },
  "<=": { label: "≤", op: "LESS_THAN_OR_EQUAL" },
  ">": { label: ">", op: "GREATER_THAN" },
  ">=": { label: "≥", op: "GREATER_THAN_OR_EQUAL" },
  under: { label: "has ancestor", op: "HAS_ANCESTOR" },
  contains: { label: "contains", op: undefined },
  missing: { label: "is missing", op: undefined },
} as const;

export type Operator = keyof typeof OPERATORS;

export interface Filter {
  readonly name: string;
  readonly operator: Operator;
  readonly type: ScalarType;
  readonly text: string;
}

export const BLANK_FILTER: Filter = { name: "", operator: "=", type: "string", text: "" };

export const writeFilter = ({ name, operator, type, text }: Filter): string =>
  JSON.stringify([name, operator, type, text]);

/** One that a link has mangled comes back without a name, so that it is refused rather than dropped. */
export function readFilter(parameter: string): Filter {
  try {
    const [name, operator, type, text] = (JSON.parse(parameter) as unknown[]).map(String);
    if (text !== undefined && Object.hasOwn(OPERATORS, operator!) && isScalar(type!)) {
      return { name: name!, operator: operator as Operator, type, text };
    }
  } catch {
    // As for any other fault.
  }
  return { ...BLANK_FILTER, text: parameter };
}

export const needsScan = ({ operator }: Filter): boolean => OPERATORS[operator].op === undefined;

/** Throws an error that says what is wrong with the filter. */
export function operandOf({ name, operator, type, text }: Filter, home: Partition): Value {
  if (name === "") throw new Error("A filter needs a property.");
  return SCALARS[operator === "missing" ? "null" : type].read(text, home);
}
