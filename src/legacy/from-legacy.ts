// From App Engine's EntityProto to a v1 Entity. It checks syntax only; the engine validates what comes out.
import { Meaning, suitsType } from "../data/meaning.js";
import { fitsTimestamp, joinTimestamp, timestampOf } from "../data/time.js";
import {
  joinArray,
  joinEntity,
  joinGeoPoint,
  joinValue,
  NULL_VALUE,
  numberIn,
  splitEntity,
  splitValue,
  Type,
  type Property,
  type Value,
} from "../data/value.js";
import { isUtf8, type Bytes } from "../protocol/bytes.js";
import { invalidArgument } from "../protocol/status.js";
import { WireReader } from "../protocol/wire.js";
import { BARE_POINT, EntityField, OldMeaning, PropertyField, Uri, ValueField } from "./fields.js";
import { skipField, tagInGroup } from "./groups.js";
import { fromReference, KEY_VALUE, readKeyValue } from "./key.js";
import { readUser, USER_VALUE } from "./user.js";

/** Well past what any entity may have, and well short of the stack's end. */
const MAX_DEPTH = 100;

/** One old Property: a value, or one element of a list. */
interface Item extends Value {
  name: Bytes;
  multiple: boolean;
  uri: Bytes;
  /** Made by Datastore for an index, from the leaves of an embedded entity. */
  computed: boolean;
}

/** The encoded Entity of an EntityProto, whose key may be blank, absent or incomplete. */
export function fromLegacyEntity(proto: Bytes): Bytes {
  return convertEntity(proto, 0);
}

/** The name and the encoded Value of one old Property, as a query's filter holds it. */
export function fromLegacyProperty(property: Bytes): Property {
  const item = readItem(new WireReader(property), false, 0);
  return { name: item.name, value: joinValue(item) };
}

function convertEntity(proto: Bytes, depth: number, blankKey?: Bytes): Bytes {
  if (depth > MAX_DEPTH) throw invalidArgument(`An entity is nested more than ${MAX_DEPTH} deep.`);
  let key = blankKey;
  const items = new Map<Bytes, Item[]>();
  const reader = new WireReader(proto);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === EntityField.indexed || tag === EntityField.unindexed) {
      const item = readItem(reader.message(), tag === EntityField.unindexed, depth);
      if (item.computed) continue;
      const earlier = item.multiple ? items.get(item.name) : undefined;
      if (earlier?.[0]!.multiple) earlier.push(item);
      else items.set(item.name, [item]);
    } else if (tag === EntityField.key) key = fromReference(reader.bytes()) || blankKey;
    else skipField(reader, tag);
  }
  const properties: Property[] = [];
  for (const [name, list] of items) properties.push({ name, value: joinValue(valueOf(list)) });
  return joinEntity(key, properties);
}

function valueOf(items: Item[]): Value {
  const first = items[0]!;
  if (!first.multiple || first.type === Type.array) return first;
  if (first.meaning !== Meaning.vector) {
    return { type: Type.array, content: joinArray(items.map(joinValue)), meaning: 0, excluded: false };
  }
  const components = items.map((item) => joinValue({ ...item, meaning: 0, excluded: item.uri === Uri.excluded }));
  return { ...first, type: Type.array, content: joinArray(components) };
}

function readItem(reader: WireReader, excluded: boolean, depth: number): Item {
  const { type, content } = NULL_VALUE;
  const item: Item = { type, content, meaning: 0, excluded, name: "", multiple: false, uri: "", computed: false };
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === PropertyField.name) item.name = reader.bytes();
    else if (tag === PropertyField.value) readContent(reader.message(), item);
    else if (tag === PropertyField.multiple) item.multiple = reader.number() !== 0;
    else if (tag === PropertyField.meaning) item.meaning = reader.varint();
    else if (tag === PropertyField.uri) item.uri = reader.bytes();
    else if (tag === PropertyField.computed) item.computed = reader.number() !== 0;
    // Datastore stashes an indexed embedded entity among the unindexed properties, with the place that it came from.
    else if (tag === PropertyField.stashed) item.excluded = reader.number() < 0 && excluded;
    else skipField(reader, tag);
  }
  applyMeaning(item, depth);
  return item;
}

/** Reads a PropertyValue as far as its field tells: text, blobs and embedded entities all come out as strings. */
function readContent(reader: WireReader, item: Item): void {
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    const start = reader.position;
    if (tag === ValueField.bytes) set(item, Type.string, reader.bytes());
    else if (tag === KEY_VALUE) set(item, Type.key, readKeyValue(reader));
    else if (tag === ValueField.point) set(item, Type.geoPoint, readPoint(reader));
    else if (tag === USER_VALUE) set(item, Type.entity, readUser(reader));
    else {
      skipField(reader, tag);
      const content = reader.source.slice(start, reader.position);
      if (tag === ValueField.integer) set(item, Type.integer, content);
      else if (tag === ValueField.boolean) set(item, Type.boolean, content);
      else if (tag === ValueField.double) set(item, Type.double, content);
    }
  }
}

function readPoint(reader: WireReader): Bytes {
  let [latitude, longitude] = [0, 0];
  for (let tag; (tag = tagInGroup(reader, ValueField.point)) !== 0;) {
    if (tag === ValueField.latitude) latitude = reader.double();
    else if (tag === ValueField.longitude) longitude = reader.double();
    else skipField(reader, tag);
  }
  return joinGeoPoint(latitude, longitude);
}

function set(item: Item, type: number, content: Bytes, meaning = item.meaning): void {
  item.type = type;
  item.content = content;
  item.meaning = meaning;
}

/** Turns an old meaning into a v1 type and meaning. One that does not suit its value is dropped. */
function applyMeaning(item: Item, depth: number): void {
  const { type, content, meaning } = item;
  if (meaning === OldMeaning.emptyList) {
    set(item, Type.array, "", 0);
    item.excluded = false;
  } else if (type === Type.string) applyToBytes(item, depth);
  else if (type === Type.entity) item.meaning = Meaning.user;
  else if (type === Type.geoPoint) item.meaning = meaning === OldMeaning.point ? 0 : BARE_POINT;
  else if (type === Type.integer && meaning === OldMeaning.timestamp) {
    const micros = numberIn(item) as bigint;
    if (fitsTimestamp(micros)) set(item, Type.timestamp, joinTimestamp(timestampOf(micros)), 0);
  } else if (!(type === Type.double && meaning === Meaning.vector && item.multiple)) {
    set(item, type, content, meaningFor(item));
  }
}

function applyToBytes(item: Item, depth: number): void {
  const { content, meaning, uri } = item;
  if (uri === Uri.compressed) set(item, Type.blob, content, Meaning.compressed);
  else if (meaning === OldMeaning.blob) set(item, Type.blob, content, 0);
  else if (meaning === OldMeaning.shortBlob) {
    set(item, Type.blob, content, item.excluded || uri === Uri.shortBlob ? meaning : 0);
  } else if (meaning === OldMeaning.entity) {
    const entity = convertEntity(content, depth + 1, uri === Uri.blankKey ? "" : undefined);
    const vector = item.multiple ? undefined : firestoreVector(entity);
    if (vector === undefined) set(item, Type.entity, entity, 0);
    else set(item, Type.array, vector, Meaning.vector);
  } else if (isUtf8(content)) item.meaning = meaningFor(item);
  else set(item, Type.blob, content, meaning === Meaning.projected ? meaning : 0);
}

function meaningFor({ meaning, type }: Item): number {
  return meaning === Meaning.projected || suitsType(meaning, type) ? meaning : 0;
}

/** Firestore exports a vector as an embedded entity that holds only the list `__vector__`. Gives that list's content. */
function firestoreVector(entity: Bytes): Bytes | undefined {
  if (!entity.includes("__vector__")) return undefined;
  const { properties } = splitEntity(entity);
  if (properties.length !== 1 || properties[0]!.name !== "__vector__") return undefined;
  const list = splitValue(properties[0]!.value);
  return list.type === Type.array ? list.content : undefined;
}
