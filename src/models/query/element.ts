// A filter that one element of a list of structures has to meet as a whole. An index holds each field's values apart, so
// it finds the candidates, and a sieve decides.
import { toIndexValue } from "../../data/index-value.js";
import { IndexedValues } from "../../data/indexed-values.js";
import { splitArray, splitEntity, splitValue, Type } from "../../data/value.js";
import { type Bytes, decodeUtf8 } from "../../protocol/bytes.js";
import { invalidArgument } from "../../protocol/status.js";
import type { Mapper } from "../mapper.js";
import { isRecord } from "../schema/codec.js";
import { nest } from "../schema/layout.js";
import { conditionOn, findLeaf, slotsAlong } from "./leaves.js";
import { encodeOperand, type Plan } from "./plan.js";

export function withElement(mapper: Mapper, plan: Plan, field: string, wanted: unknown): Plan {
  const [slot, deeper] = slotsAlong(mapper, field);
  if (!slot?.struct || !slot.list || deeper) throw invalidArgument(`${field} is not a list of structures.`);
  const entries = Object.entries(isRecord(wanted) ? wanted : {});
  if (entries.length === 0) throw invalidArgument(`Give the values that an element of ${field} has to have.`);
  const conditions = entries.map(([name, value]) => conditionOn(findLeaf(mapper, `${field}.${name}`), "==", value));
  const filters = [...plan.filters, ...conditions];
  if (conditions.length === 1) return { ...plan, filters };

  const prefixLength = decodeUtf8(slot.stored).length + 1;
  const isMatch = (element: Bytes): boolean => {
    const { type, content } = splitValue(element);
    const values = new IndexedValues("", type === Type.entity ? splitEntity(content).properties : []);
    return conditions.every(({ leaf, operands }) =>
      values.of(leaf.name.slice(prefixLength)).includes(toIndexValue(encodeOperand(leaf, operands[0]))!),
    );
  };
  const sieve = (entity: Bytes): boolean => {
    const list = nest(splitEntity(entity).properties, mapper.own.struct).find(({ name }) => name === slot.stored);
    const { type, content } = splitValue(list?.value ?? "");
    return list !== undefined && (type === Type.array ? splitArray(content) : [list.value]).some(isMatch);
  };
  return { ...plan, filters, sieves: [...plan.sieves, sieve] };
}
