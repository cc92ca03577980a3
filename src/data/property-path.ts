// Paths into embedded entities, as property masks and transforms name them. All properties here are canonical.
import { decodeUtf8, encodeUtf8, type Bytes } from "../protocol/bytes.js";
import { invalidArgument } from "../protocol/status.js";
import { sortByName } from "./canonical.js";
import { MAX_ENTITY_DEPTH } from "./limits.js";
import { isVector } from "./meaning.js";
import { checkName, KEY_PROPERTY, quote } from "./names.js";
import {
  joinArray,
  joinEntity,
  joinValue,
  plainValue,
  splitArray,
  splitEntity,
  splitValue,
  Type,
  type Property,
} from "./value.js";

export type PropertyPath = readonly Bytes[];

/** The paths of a mask as a tree. `true` takes the whole property. */
export type Mask = Map<Bytes, Mask | true>;

/** Splits at dots. A backslash makes the dot or backslash after it part of the name. */
export function readPropertyPath(text: string): PropertyPath {
  const path = [""];
  for (const [token] of encodeUtf8(text).matchAll(/\\[.\\]?|\.|[^.\\]+/g)) {
    if (token === "\\") throw invalidArgument(`In the property path ${quote(text)}, a backslash must precede . or \\.`);
    if (token !== ".") path.push(path.pop()! + token.replace(/^\\/, ""));
    else if (path.push("") > MAX_ENTITY_DEPTH + 1)
      throw invalidArgument(`The property path ${quote(text)} is too deep.`);
  }
  for (const name of path) checkName(name, "property.name", name === KEY_PROPERTY);
  return path;
}

export function readMask(paths: readonly string[]): Mask {
  const mask: Mask = new Map();
  for (const path of paths.map(readPropertyPath)) {
    let node: Mask | true = mask;
    for (const name of path.slice(0, -1)) {
      if (node === true) break;
      if (!node.has(name)) node.set(name, new Map());
      node = node.get(name)!;
    }
    if (node !== true) node.set(path.at(-1)!, true);
  }
  return mask;
}

/** The properties of the entity in an encoded Value, if it holds one. */
function inside(value: Bytes | undefined): Property[] | undefined {
  const { type, content } = splitValue(value ?? "");
  return type === Type.entity ? splitEntity(content).properties : undefined;
}

/** An entity value with these properties. It keeps the key and flags of `model`, if that is an entity value. */
function embed(properties: readonly Property[], model: Bytes | undefined): Bytes {
  const value = splitValue(model ?? "");
  if (value.type !== Type.entity) return joinValue(plainValue(Type.entity, joinEntity(undefined, properties)));
  return joinValue({ ...value, content: joinEntity(splitEntity(value.content).key, properties) });
}

function exclude(wire: Bytes): Bytes {
  const value = splitValue(wire);
  if (value.type !== Type.array || isVector(value)) return joinValue({ ...value, excluded: true });
  return joinValue({ ...value, content: joinArray(splitArray(value.content).map(exclude)) });
}

const byName = (properties: readonly Property[]): Map<Bytes, Bytes> =>
  new Map(properties.map(({ name, value }) => [name, value]));

/** The part of an entity that a read's mask selects. */
export function selectMasked(properties: readonly Property[], mask: Mask): Property[] {
  return properties.flatMap(({ name, value }) => {
    const node = mask.get(name);
    if (node === true) return { name, value };
    const selected = node ? selectMasked(inside(value) ?? [], node) : [];
    return selected.length > 0 ? { name, value: embed(selected, value) } : [];
  });
}

/** `stored`, with what a write's mask selects taken from `sent`. What `sent` lacks there is deleted. */
export function mergeMasked(stored: readonly Property[], sent: readonly Property[], mask: Mask): readonly Property[] {
  const merged = byName(stored);
  const sentValues = byName(sent);
  for (const [name, node] of mask) {
    const [old, value] = [merged.get(name), sentValues.get(name)];
    if (node === true) {
      if (value === undefined) merged.delete(name);
      else merged.set(name, value);
      continue;
    }
    if (splitValue(value ?? "").type === Type.array) {
      throw invalidArgument(`A property mask cannot reach into the list ${quote(decodeUtf8(name))}.`);
    }
    const oldInside = inside(old);
    // The stored entity keeps its own flag, so an exclusion that was sent on the whole moves to the parts.
    const movesDown = oldInside && splitValue(value ?? "").excluded && !splitValue(old!).excluded;
    const sentInside = (inside(value) ?? []).map((x) => (movesDown ? { name: x.name, value: exclude(x.value) } : x));
    const properties = mergeMasked(oldInside ?? [], sentInside, node);
    if (oldInside || properties.length > 0) merged.set(name, embed(properties, oldInside ? old : value));
  }
  return sortByName([...merged].map(([name, value]) => ({ name, value })));
}

/** Replaces the encoded Value at a path, making embedded entities on the way where there are none. */
export function updateAt(
  properties: readonly Property[],
  [name = "", ...rest]: PropertyPath,
  update: (old: Bytes | undefined) => Bytes,
): readonly Property[] {
  const old = properties.find((property) => property.name === name)?.value;
  const value = rest.length === 0 ? update(old) : embed(updateAt(inside(old) ?? [], rest, update), old);
  return sortByName([...properties, { name, value }]);
}

/** The encoded Value with a dotted name: a property of that very name, or one inside an embedded entity. */
export function findDotted(properties: readonly Property[], dotted: Bytes): Bytes | undefined {
  for (const { name, value } of properties) {
    if (name === dotted) return value;
    const found = dotted.startsWith(`${name}.`) && findDotted(inside(value) ?? [], dotted.slice(name.length + 1));
    if (found) return found;
  }
  return undefined;
}
