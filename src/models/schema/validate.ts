// From what a caller gave to values that are complete and of the right types, and then through the fields' checks.
import { inspect, isDeepStrictEqual } from "node:util";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Clock } from "../../protocol/clock.js";
import type { Issue } from "../errors.js";
import { ANY } from "./any.js";
import { isRecord, mismatch } from "./codec.js";
import type { Check } from "./field.js";
import type { Slot, Struct } from "./struct.js";

export type Values = Record<string, unknown>;

/** A field may be called `constructor` or `toString`, which every object inherits. */
function own(object: Values, name: string): unknown {
  const value = object[name];
  return typeof value === "function" && !Object.hasOwn(object, name) ? undefined : value;
}

/** Gathers the issues of one entity. What it gives is of use only if there are none. */
export class Validation {
  readonly issues: Issue[] = [];

  constructor(private readonly clock: Clock) {}

  /** Fills in what is left out. Computed fields are passed over, and so are the `ignored` names. */
  accept(struct: Struct, input: Values, prefix = "", ignored?: ReadonlySet<string>): Values {
    const values: Values = {};
    for (const slot of struct.slots) {
      if (!slot.compute) values[slot.name] = this.acceptField(slot, own(input, slot.name), prefix + slot.name);
    }
    for (const name in input) {
      if (struct.byName.has(name) || ignored?.has(name) || input[name] === undefined) continue;
      this.report(prefix + name, "there is no such field");
    }
    return values;
  }

  acceptField(slot: Slot, given: unknown, path: string): unknown {
    const isStamped = slot.stamp === "update" || (slot.stamp && (given === undefined || given === null));
    if (isStamped && !slot.struct) return slot.codec.at?.(this.clock());
    const value = given === undefined ? slot.makeDefault?.() : given;
    if (!slot.list) return this.#acceptOne(slot, value, path);
    if (value === undefined) return [];
    if (!Array.isArray(value)) return this.report(path, mismatch("a list", value));
    const elements: unknown[] = [];
    for (let i = 0; i < value.length; i++) elements.push(this.#acceptOne(slot, value[i], `${path}[${i}]`));
    return elements;
  }

  #acceptOne(slot: Slot, value: unknown, path: string): unknown {
    if (value === undefined || value === null) return slot.nullable ? null : this.report(path, "it is required");
    if (slot.struct) {
      return isRecord(value)
        ? this.accept(slot.struct, value, `${path}.`)
        : this.report(path, mismatch("an object", value));
    }
    if (slot.codec === ANY && (slot.list ?? slot.inColumns) && Array.isArray(value)) {
      return this.report(path, "a list cannot hold another list");
    }
    const fault = slot.codec.fault(value, slot.indexed);
    return fault === undefined ? (slot.codec.copy ? slot.codec.copy(value) : value) : this.report(path, fault);
  }

  /** Runs the checks on accepted values, and replaces each value with what its checks give. What is as it was `read` is left. */
  async check(struct: Struct, values: Values, prefix = "", read?: Values): Promise<void> {
    for (const slot of struct.slots) {
      if (!slot.compute)
        values[slot.name] = await this.checkField(slot, values[slot.name], prefix + slot.name, read?.[slot.name]);
    }
  }

  async checkField(slot: Slot, value: unknown, path: string, read?: unknown): Promise<unknown> {
    if (!slot.checks && !slot.listChecks && !slot.struct?.hasChecks) return value;
    if (isDeepStrictEqual(value, read)) return value;
    const found = this.issues.length;
    const kept = new Set(slot.list && Array.isArray(read) ? read.map(fingerprint) : []);
    const checkOne = async (one: unknown, path: string): Promise<unknown> => {
      if (one === null || (kept.size > 0 && kept.has(fingerprint(one)))) return one;
      if (slot.struct)
        await this.check(slot.struct, one as Values, `${path}.`, !slot.list && isRecord(read) ? read : undefined);
      return this.#apply(slot.checks, one, path);
    };
    const checked = slot.list
      ? await Promise.all((value as unknown[]).map((element, i) => checkOne(element, `${path}[${i}]`)))
      : await checkOne(value, path);
    const result = this.issues.length > found ? value : await this.#apply(slot.listChecks, checked, path);
    return this.issues.length > found || result === value ? value : this.acceptField(slot, result, path);
  }

  async #apply(checks: readonly Check<unknown>[] = [], value: unknown, path: string): Promise<unknown> {
    for (const check of checks) {
      if ("~standard" in check) {
        const result = await check["~standard"].validate(value);
        for (const issue of result.issues ?? []) this.report(path + suffixOf(issue), issue.message);
        if (result.issues) break;
        value = result.value;
      } else {
        const verdict = await check(value);
        if (verdict === false || typeof verdict === "string") return this.report(path, verdict || "it fails its check");
      }
    }
    return value;
  }

  report(path: string, message: string): undefined {
    this.issues.push({ path, message });
  }
}

/** Equal for values that are, so that a list's old elements are found without comparing each with each. */
function fingerprint(value: unknown): unknown {
  if (typeof value !== "object") return value;
  return inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null, sorted: true });
}

export function suffixOf({ path = [] }: StandardSchemaV1.Issue): string {
  const names = path.map((segment) => (typeof segment === "object" ? segment.key : segment));
  return names.map((name) => (typeof name === "number" ? `[${name}]` : `.${String(name)}`)).join("");
}
