// From the names and values that a program gives to the parts of a plan. These are the compiler's checks, made again.
import { KEY_PROPERTY } from "../../data/names.js";
import { type Operator, OPERATORS } from "../../messages/query.js";
import { decodeUtf8 } from "../../protocol/bytes.js";
import { invalidArgument } from "../../protocol/status.js";
import { describe } from "../key.js";
import type { Mapper } from "../mapper.js";
import { ANY, isScalar } from "../schema/any.js";
import { type Codec, mismatch } from "../schema/codec.js";
import { keyCodec } from "../schema/scalars.js";
import type { Slot, Struct, ValueSlot } from "../schema/struct.js";
import type { Condition, Leaf, Plan } from "./plan.js";
import { conditionsOf, isEquality } from "./plan.js";

const EXTRA = "extra.";

function leafOf(path: string, name: string, codec: Codec, isMultiple: boolean): Leaf {
  const slot: ValueSlot = { name: path, position: 0, stored: name, codec, indexed: true, nullable: isMultiple };
  return { path, name, slot, isMultiple };
}

export const keyLeaf = (kind?: string): Leaf => leafOf("key", KEY_PROPERTY, keyCodec(kind), false);

/** A property of which nothing is declared. */
export const looseLeaf = (name: string): Leaf => leafOf(name, name, ANY, true);

/** The fields along a dotted path. */
export function slotsAlong({ own }: Mapper, path: unknown): Slot[] {
  const slots: Slot[] = [];
  let struct: Struct | undefined = own.struct;
  for (const step of String(path).split(".")) {
    const slot: Slot | undefined = struct?.byName.get(step);
    if (!slot) throw invalidArgument(`${own.name} has no field ${describe(path)}.`);
    slots.push(slot);
    struct = slot.struct;
  }
  return slots;
}

export function findLeaf(mapper: Mapper, path: string): Leaf {
  const { definition, extra, own } = mapper;
  if (path === "key") return keyLeaf(definition.kind);
  if (path === "id") throw invalidArgument('A query cannot use an id alone. Use "key", with a key.');
  let leaf: Leaf;
  if (extra && String(path).startsWith(EXTRA)) {
    leaf = { ...looseLeaf(path.slice(EXTRA.length)), path, ...(!extra.struct && { slot: extra }) };
  } else {
    const slots = slotsAlong(mapper, path);
    const slot = slots.at(-1)!;
    if (slot.struct) throw invalidArgument(`${own.name}.${path} is a structure. Name one of its fields.`);
    const name = slots.map(({ stored }) => decodeUtf8(stored)).join(".");
    leaf = { path, name, slot, isMultiple: slots.some(({ list }) => list) || slot.codec === ANY };
  }
  if (leaf.slot.indexed) return leaf;
  throw invalidArgument(`${own.name}.${path} is not indexed. Add .indexed() to use it in a query.`);
}

export function conditionOn(leaf: Leaf, operator: Operator, given: unknown): Condition {
  if (!Object.hasOwn(OPERATORS, operator)) {
    throw invalidArgument(`${describe(operator)} is no operator. They are ${Object.keys(OPERATORS).join(", ")}.`);
  }
  const refuse = (fault: string): Error => invalidArgument(`Cannot filter on ${leaf.path}: ${fault}.`);
  const isList = operator === "in" || operator === "not-in";
  if (isList && !Array.isArray(given)) throw refuse(mismatch(`a list after "${operator}"`, given));
  const { codec, nullable } = leaf.slot;
  const operands = Array.from(isList ? (given as unknown[]) : [given], (value) => {
    if (value === null && nullable) return null;
    const operand = codec.coerce ? codec.coerce(value) : value;
    const fault =
      codec === ANY && !isScalar(operand) ? mismatch("a single value", operand) : codec.fault(operand, true);
    if (fault) throw refuse(fault);
    return operand;
  });
  return { leaf, operator, operands };
}

/** Refuses the combinations that no server takes, and with `isClassic` those that App Engine's did not. */
export function checkPlan(plan: Plan, isClassic: boolean): Plan {
  if (!isClassic && !plan.projection?.length) return plan;
  const conditions = conditionsOf(plan.filters);
  const fixed = conditions.find((c) => isEquality(c) && plan.projection?.some(({ name }) => name === c.leaf.name));
  if (fixed) throw invalidArgument(`${fixed.leaf.path} has an equality filter, so it cannot be selected.`);
  if (!isClassic) return plan;
  const ranged = conditionsOf(plan.filters.filter((filter) => !("anyOf" in filter))).filter((c) => !isEquality(c));
  const [range, second] = new Set(ranged.map(({ leaf }) => leaf.path));
  if (second) throw invalidArgument(`Classic rules allow ranges on one field, and ${range} has one; ${second} cannot.`);
  const first = plan.order[0]?.leaf.path;
  if (range && first && first !== range)
    throw invalidArgument(`Classic rules: sort by ${range} first, as it has a range.`);
  return plan;
}
