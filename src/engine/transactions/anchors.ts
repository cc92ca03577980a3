// A commit has to find the open transactions whose queries it may affect, and there can be thousands. So a query is
// filed under something that all its results have, its anchor: an entity group, or a property's value.
import type { IndexedValues } from "../../data/indexed-values.js";
import { isReserved } from "../../data/names.js";
import { groupOf } from "../../data/path.js";
import { span } from "../../query/intervals.js";
import type { Branch, Shape } from "../../query/shape.js";

/** The anchor that every entity has. */
const ANY = "";

const groupAnchor = (root: string): string => `g${root}`;
const valueAnchor = (name: string, value: string): string => `v${value}${name}`;

/** Every entity that the query could find has one of these. */
export function anchorsOfQuery({ branches }: Shape): string[] {
  return branches.map(anchorOf);
}

function anchorOf({ equalities, paths }: Branch): string {
  const { from, to } = span(paths);
  const root = groupOf(from);
  if (root !== "" && to.startsWith(root)) return groupAnchor(root);
  const equality = equalities.find(({ name }) => !isReserved(name));
  return equality ? valueAnchor(equality.name, equality.value) : ANY;
}

export function anchorsOfEntity({ path, byName }: IndexedValues): string[] {
  const anchors = [ANY, groupAnchor(groupOf(path))];
  for (const [name, values] of byName) for (const value of values) anchors.push(valueAnchor(name, value));
  return anchors;
}
