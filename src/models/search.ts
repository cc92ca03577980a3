// Full-text search by an indexed list of an entity's words. A search is one equality filter for each of its words.
import { invalidArgument } from "../protocol/status.js";
import { describe } from "./key.js";
import type { Mapper } from "./mapper.js";
import { conditionOn, findLeaf, slotsAlong } from "./query/leaves.js";
import type { Filter } from "./query/plan.js";
import type { FieldSpec } from "./schema/field.js";
import { STRING } from "./schema/scalars.js";
import { tokenize } from "./tokens.js";

/** The stored property. */
export const WORDS = "_words";

/** Leaves room for other filters among the 100 of a query. */
const MAX_SEARCH_WORDS = 50;

export function wordsField(mapper: Mapper, fields: readonly string[]): FieldSpec {
  for (const field of fields) {
    const [slot] = slotsAlong(mapper, field);
    if (slot?.struct) throw invalidArgument(`${field} is a structure. Search a computed field that holds its text.`);
  }
  const compute = (values: Record<string, unknown>): string[] =>
    tokenize(fields.flatMap((field) => (values[field] as string | string[] | null) ?? []).join("\n"));
  return { type: STRING, list: true, indexed: true, hidden: true, compute };
}

/** A text without words matches nothing. */
export function searchFilters(mapper: Mapper, text: string): Filter[] {
  const { name, struct } = mapper.own;
  if (!struct.byName.get(WORDS)?.hidden)
    throw invalidArgument(`${name} cannot be searched. Add .searchable(...fields).`);
  if (typeof text !== "string") throw invalidArgument(`A search takes a string, not ${describe(text)}.`);
  const words = tokenize(text);
  if (words.length > MAX_SEARCH_WORDS) throw invalidArgument(`A search may have ${MAX_SEARCH_WORDS} different words.`);
  const leaf = findLeaf(mapper, WORDS);
  return words.length === 0 ? [conditionOn(leaf, "in", [])] : words.map((word) => conditionOn(leaf, "==", word));
}
