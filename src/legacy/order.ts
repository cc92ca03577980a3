// An EntityProto keeps the order of values across properties, and a v1 Entity does not. ndb relies on that order in one
// case: a repeated structure whose inner structure is sometimes None. `[A(b=B(c=1)), A(b=None)]` is written as `a.b.c = 1`
// and then `a.b = None`, and read the other way round it would give the 1 to the wrong element.
//
// Only such an entity is stored with one more, unindexed property. For each value of its dotted lists in turn, that
// holds the rank of the value's name among theirs.
import { MAX_SHORT_BYTES } from "../data/limits.js";
import { Meaning } from "../data/meaning.js";
import type { Bytes } from "../protocol/bytes.js";
import { bytesField, varintField, WireReader } from "../protocol/wire.js";
import { EntityField, PropertyField, ValueField } from "./fields.js";
import { skipField } from "./groups.js";

const ORDER_PROPERTY = "__kindred_order";

/** How a None in a list ends, as protobuf libraries write it. */
const LISTED_NULL = varintField(PropertyField.multiple, 1) + bytesField(PropertyField.value, "");

interface Field {
  readonly wire: Bytes;
  name: Bytes;
  multiple: boolean;
  value: Bytes;
}

/** The EntityProto, with a note of its order if it needs one. */
export function noteOrder(proto: Bytes): Bytes {
  if (!proto.includes(LISTED_NULL)) return proto;
  const names = fieldsIn(proto)
    .filter(isInDottedList)
    .map(({ name }) => name);
  // Sorted is how they come back anyway.
  if (names.every((name, i) => i === 0 || names[i - 1]! <= name)) return proto;
  const ranks = new Map([...new Set(names)].sort().map((name, rank) => [name, rank]));
  const isInner = (name: Bytes): boolean =>
    name.length <= MAX_SHORT_BYTES && [...name.matchAll(/\./g)].some(({ index }) => ranks.has(name.slice(0, index)));
  if (![...ranks.keys()].some(isInner)) return proto;
  const note =
    varintField(PropertyField.meaning, Meaning.text) +
    bytesField(PropertyField.name, ORDER_PROPERTY) +
    varintField(PropertyField.multiple, 0) +
    bytesField(PropertyField.value, bytesField(ValueField.bytes, names.map((name) => ranks.get(name)).join()));
  return proto + bytesField(EntityField.unindexed, note);
}

/** The EntityProto without its note, and in that order, unless the lists have been changed through v1 since. */
export function restoreOrder(proto: Bytes): Bytes {
  if (!proto.includes(ORDER_PROPERTY)) return proto;
  const all = fieldsIn(proto);
  const note = all.find(({ name }) => name === ORDER_PROPERTY);
  if (!note) return proto;
  const listed = all.filter(isInDottedList);
  const lists = new Map([...new Set(listed.map(({ name }) => name))].sort().map((name) => [name, [] as Field[]]));
  for (const field of listed.toReversed()) lists.get(field.name)!.push(field);
  const byRank = [...lists.values()];
  const ordered = textIn(note.value)
    .split(",")
    .map((rank) => byRank[Number(rank)]?.pop());
  const fits = ordered.length === listed.length && !ordered.includes(undefined);
  const others = all.filter((field) => field !== note && !isInDottedList(field));
  return [...others, ...(fits ? ordered : listed)].map((field) => field!.wire).join("");
}

const isInDottedList = ({ name, multiple }: Field): boolean => multiple && name.includes(".");

function textIn(value: Bytes): Bytes {
  const reader = new WireReader(value);
  return reader.tag() === ValueField.bytes ? reader.bytes() : "";
}

/** A field that is not a property has no name. */
function fieldsIn(proto: Bytes): Field[] {
  const fields: Field[] = [];
  const reader = new WireReader(proto);
  for (let start = 0, tag = reader.tag(); tag !== 0; start = reader.position, tag = reader.tag()) {
    const property = tag === EntityField.indexed || tag === EntityField.unindexed ? reader.message() : undefined;
    if (!property) skipField(reader, tag);
    const field: Field = { wire: proto.slice(start, reader.position), name: "", multiple: false, value: "" };
    for (let inner; property && (inner = property.tag()) !== 0;) {
      if (inner === PropertyField.name) field.name = property.bytes();
      else if (inner === PropertyField.multiple) field.multiple = property.number() !== 0;
      else if (inner === PropertyField.value) field.value = property.bytes();
      else skipField(property, inner);
    }
    fields.push(field);
  }
  return fields;
}
