// Property transforms: changes that the server works out from the value that is there.
import { encodeUtf8, toBytes, type Bytes } from "../protocol/bytes.js";
import {
  PropertyTransform_ServerValue as ServerValue,
  type PropertyTransform,
} from "../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import { invalidArgument } from "../protocol/status.js";
import { canonicalValue, type Place } from "./canonical.js";
import { KEY_PROPERTY, quote } from "./names.js";
import { readPropertyPath, updateAt, type PropertyPath } from "./property-path.js";
import { writeTime } from "./time.js";
import {
  doubleValue,
  integerValue,
  joinArray,
  joinValue,
  NULL_VALUE,
  numberIn,
  plainValue,
  splitArray,
  splitEntity,
  splitValue,
  Type,
  type Property,
  type Value,
} from "./value.js";

const [MIN_INT64, MAX_INT64] = [-(2n ** 63n), 2n ** 63n - 1n];

type Numeric = bigint | number;

export type Transform = { readonly path: PropertyPath } & (
  | { readonly type: "setToServerValue" }
  | { readonly type: "increment" | "maximum" | "minimum"; readonly operand: Value }
  | { readonly type: "appendMissingElements" | "removeAllFromArray"; readonly elements: readonly Bytes[] }
);

export function readTransform({ property, transformType }: PropertyTransform, place: Place): Transform {
  const path = readPropertyPath(property);
  if (path.includes(KEY_PROPERTY)) throw invalidArgument(`A transform cannot change ${KEY_PROPERTY}.`);
  // Whether an operand is indexed depends on where it lands, so the whole entity is checked again then.
  const canonical = (value: Value): Value => canonicalValue(value, encodeUtf8(property), { ...place, indexed: false });
  const { case: type, value } = transformType;
  switch (type) {
    case "setToServerValue":
      if (value !== ServerValue.REQUEST_TIME)
        throw invalidArgument(`The transform of ${quote(property)} has no known server value.`);
      return { path, type };
    case "appendMissingElements":
    case "removeAllFromArray":
      return { path, type, elements: splitArray(canonical(plainValue(Type.array, toBytes(value))).content) };
    case undefined:
      throw invalidArgument(`The transform of ${quote(property)} has no type.`);
    default: {
      const operand = canonical(splitValue(toBytes(value)));
      if (numberIn(operand) === undefined)
        throw invalidArgument(`The ${type} of ${quote(property)} needs an integer or a double.`);
      return { path, type, operand };
    }
  }
}

/** How much a transform counts towards the limit for one entity. */
export function weightOf(transform: Transform): number {
  return "elements" in transform ? Math.max(transform.elements.length, 1) : 1;
}

/** `time` is the commit's. `result` is the encoded Value for the reply. */
export function applyTransform(
  stored: readonly Property[],
  transform: Transform,
  time: number,
): { properties: readonly Property[]; result: Bytes } {
  let result = "";
  const properties = updateAt(stored, transform.path, (wire) => {
    const old = splitValue(wire ?? "");
    const value = transformed(old, transform, time);
    result = joinValue(value.type === Type.array ? NULL_VALUE : { ...value, excluded: false });
    // A property that was excluded from indexes stays so. A list cannot carry the flag.
    return joinValue({ ...value, excluded: value.type !== Type.array && (old.excluded || value.excluded) });
  });
  return { properties, result };
}

function transformed(old: Value, transform: Transform, time: number): Value {
  if (transform.type === "setToServerValue") return plainValue(Type.timestamp, writeTime(time - (time % 1000)));
  if ("elements" in transform) {
    const present = old.type === Type.array ? splitArray(old.content) : [];
    const isAppend = transform.type === "appendMissingElements";
    const known = new Set((isAppend ? present : transform.elements).map(identityOf));
    const elements = isAppend
      ? [...present, ...transform.elements.filter((element) => known.size < known.add(identityOf(element)).size)]
      : present.filter((element) => !known.has(identityOf(element)));
    return plainValue(Type.array, joinArray(elements));
  }

  const { type, operand } = transform;
  const [stored, given] = [numberIn(old), numberIn(operand)!];
  if (stored === undefined) return operand;
  if (type === "increment") return add(stored, given);
  const givenWins = Number.isNaN(given) || (type === "maximum" ? given > stored : given < stored);
  return givenWins && !Number.isNaN(stored) ? operand : old;
}

function add(a: Numeric, b: Numeric): Value {
  if (typeof a === "number" || typeof b === "number") return doubleValue(Number(a) + Number(b));
  const sum = a + b;
  return integerValue(sum > MAX_INT64 ? MAX_INT64 : sum < MIN_INT64 ? MIN_INT64 : sum);
}

/** Text that is equal for values that the array transforms take as equal: 3 and 3.0, or two NaNs. */
function identityOf(wire: Bytes): string {
  const value = splitValue(wire);
  const number = numberIn(value);
  if (number !== undefined) return `number ${Number.isInteger(number) ? BigInt(number) : number}`;
  const parts = (): string[] => {
    if (value.type === Type.array) return splitArray(value.content).map(identityOf);
    if (value.type !== Type.entity) return [value.content];
    const { key = "", properties } = splitEntity(value.content);
    return [key, ...properties.flatMap((property) => [property.name, identityOf(property.value)])];
  };
  return `${value.type} ${parts()
    .map((part) => `${part.length}:${part}`)
    .join("")}`;
}
