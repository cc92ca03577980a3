// A short cut through `toLegacyEntity`, which takes several times as long as the engine does to find an entity. It knows
// only small canonical entities with common values, which it rewrites from one buffer into another without allocating.
// It gives the same bytes, and leaves every other entity to the long way.
import { Meaning } from "../data/meaning.js";
import { Type } from "../data/value.js";
import { toLegacyEntity, type LegacyOptions } from "./entity.js";
import { EntityField, OldMeaning, PropertyField, ValueField } from "./fields.js";
import { toKeyValue, toReferenceAndRoot } from "./key.js";
import { restoreOrder } from "./order.js";
import type { Bytes } from "../protocol/bytes.js";
import { bytesTag, varintTag } from "../protocol/wire.js";

/** The EntityProto of an Entity that the engine has given. */
export const protoOf = createTranscoder();

/** In a closure its constants stay constant, which those of a bundled module do not. That saves a third of the time. */
function createTranscoder(): (entity: Bytes, options: LegacyOptions) => Bytes {
  /** Small enough that the lengths around a value take two bytes at most. */
  const MAX_ENTITY_BYTES = 16_000;
  /** Room for one more property, and for the entity's group after it. */
  const RESERVE_BYTES = 2 * MAX_ENTITY_BYTES;

  const FIRST = bytesTag(1);
  const SECOND = bytesTag(2);
  const THIRD = bytesTag(3);
  const ID = varintTag(2);
  const SECONDS = varintTag(1);
  const NANOS = varintTag(2);
  const MEANING = varintTag(14);
  const PATH = bytesTag(14);
  const [ELEMENT_START, ELEMENT_END, KIND, OLD_ID, OLD_NAME] = [0x0b, 0x0c, bytesTag(2), varintTag(3), bytesTag(4)];

  const input = Buffer.allocUnsafeSlow(MAX_ENTITY_BYTES);
  const output = Buffer.allocUnsafeSlow(4 * MAX_ENTITY_BYTES);
  /** Where reading and writing have got to. */
  const at = { input: 0, output: 0 };
  /** The latest key's encoded partition, and what stands before and after the path in a Reference of it. */
  let latest = { partition: "", appOf: undefined as LegacyOptions["appOf"], head: "", tail: "" };

  function transcode(entity: Bytes, options: LegacyOptions): Bytes {
    // Escaped key names, and the note of an order, begin with two underscores.
    const isDone = entity.length <= MAX_ENTITY_BYTES && !entity.includes("__") && writeEntity(entity, options);
    return isDone ? output.toString("latin1", 0, at.output) : restoreOrder(toLegacyEntity(entity, options));
  }

  function writeEntity(entity: Bytes, { appOf, projected = false }: LegacyOptions): boolean {
    input.write(entity, "latin1");
    at.input = at.output = 0;
    const keyEnd = enter(FIRST);
    const partitionStart = at.input;
    const partitionEnd = enter(FIRST);
    if (keyEnd < 0 || partitionEnd < 0) return false;
    const partition = entity.slice(partitionStart, partitionEnd);
    if (partition !== latest.partition || appOf !== latest.appOf) {
      const { reference } = toReferenceAndRoot(partition, appOf);
      // Ids are printable, so the empty path is the only place with a zero.
      const [head = "", tail = ""] = reference.split(String.fromCharCode(PATH, 0));
      latest = { partition, appOf, head, tail };
    }

    at.input = partitionEnd;
    const key = open(EntityField.key);
    writeText(latest.head);
    const path = open(PATH);
    let rootLength = 0;
    while (at.input < keyEnd) {
      writeElement();
      rootLength ||= at.output - path;
    }
    const pathLength = at.output - path;
    close(path);
    writeText(latest.tail);
    close(key);
    const rootStart = at.output - latest.tail.length - pathLength;

    while (at.input < entity.length) if (!writeEntry(projected)) return false;
    writeVarint(EntityField.group);
    writeVarint(rootLength);
    for (let i = 0; i < rootLength; i++) output[at.output++] = output[rootStart + i]!;
    return true;
  }

  function writeElement(): void {
    const end = enter(SECOND);
    output[at.output++] = ELEMENT_START;
    const kindEnd = enter(FIRST);
    writeField(KIND, at.input, kindEnd);
    output[at.output++] = input[kindEnd] === ID ? OLD_ID : OLD_NAME;
    copy(kindEnd + 1, end);
    output[at.output++] = ELEMENT_END;
    at.input = end;
  }

  /** One entry of an entity's map: a property, or one for each element of its list. */
  function writeEntry(projected: boolean): boolean {
    enter(THIRD);
    const nameEnd = enter(FIRST);
    const nameStart = at.input;
    at.input = nameEnd;
    const end = enter(SECOND);
    if (input[at.input] !== Type.array) return writeProperty(nameStart, nameEnd, end, 0, projected);
    if (enter(Type.array) !== end || at.input === end) return false;
    while (at.input < end) if (!writeProperty(nameStart, nameEnd, enter(FIRST), 1, projected)) return false;
    return true;
  }

  /** Reads the Value that goes up to `end`: its type's field, then perhaps a meaning, then perhaps its exclusion. */
  function writeProperty(
    nameStart: number,
    nameEnd: number,
    end: number,
    multiple: number,
    projected: boolean,
  ): boolean {
    if (at.output > output.length - RESERVE_BYTES) return false;
    const type = readVarint();
    const length = (type & 7) === 2 ? readVarint() : type === Type.double ? 8 : 0;
    const start = at.input;
    if ((type & 7) === 0) while (input[at.input++]! > 0x7f);
    const stop = (at.input += length);
    let meaning = 0;
    if (stop < end && input[stop] === MEANING) {
      at.input++;
      meaning = readVarint();
    }
    const excluded = at.input < end;

    const isPlain = type !== Type.blob && type !== Type.geoPoint && type !== Type.timestamp;
    if (!isPlain && meaning !== 0) return false;
    if (projected) meaning = Meaning.projected;
    else if (type === Type.blob) meaning = excluded ? OldMeaning.blob : OldMeaning.shortBlob;
    else if (!isPlain) meaning = type === Type.geoPoint ? OldMeaning.point : OldMeaning.timestamp;

    const property = open(excluded ? EntityField.unindexed : EntityField.indexed);
    if (meaning !== 0) {
      output[at.output++] = PropertyField.meaning;
      writeVarint(meaning);
    }
    writeField(PropertyField.name, nameStart, nameEnd);
    output[at.output++] = PropertyField.multiple;
    output[at.output++] = multiple;
    const value = open(PropertyField.value);
    if (!writeContent(type, start, stop)) return false;
    close(value);
    close(property);
    at.input = end;
    return true;
  }

  function writeContent(type: number, start: number, end: number): boolean {
    if (type === Type.string || type === Type.blob) writeField(ValueField.bytes, start, end);
    else if (type === Type.integer) writeRaw(ValueField.integer, start, end);
    else if (type === Type.double) writeRaw(ValueField.double, start, end);
    else if (type === Type.boolean) writeRaw(ValueField.boolean, start, end);
    else if (type === Type.timestamp) return writeTimestamp(start, end);
    else if (type === Type.key) writeText(toKeyValue(input.toString("latin1", start, end), latest.appOf));
    else if (type === Type.geoPoint && end - start === 18) {
      output[at.output++] = ValueField.point;
      writeRaw(ValueField.latitude, start + 1, start + 9);
      writeRaw(ValueField.longitude, start + 10, end);
      output[at.output++] = ValueField.point + 1;
    } else return type === Type.null;
    return true;
  }

  function writeTimestamp(start: number, end: number): boolean {
    let micros = 0;
    for (at.input = start; at.input < end;) {
      const tag = input[at.input++];
      if (tag === SECONDS) micros += readVarint() * 1e6;
      else if (tag === NANOS) micros += readVarint() / 1000;
    }
    // A time before 1970 has been read as a huge number.
    if (micros > Number.MAX_SAFE_INTEGER) return false;
    output[at.output++] = ValueField.integer;
    for (; micros > 0x7fffffff; micros = Math.floor(micros / 0x80)) output[at.output++] = (micros % 0x80) | 0x80;
    writeVarint(micros);
    return true;
  }

  function readVarint(): number {
    let n = input[at.input++]!;
    if (n < 0x80) return n;
    n -= 0x80;
    for (let weight = 0x80; ; weight *= 0x80) {
      const byte = input[at.input++]!;
      n += (byte & 0x7f) * weight;
      if (byte < 0x80) return n;
    }
  }

  /** Goes into the next field, and gives its end, or -1 if it has another tag. */
  function enter(tag: number): number {
    return input[at.input++] === tag ? readVarint() + at.input : -1;
  }

  function writeVarint(n: number): void {
    for (; n > 0x7f; n >>= 7) output[at.output++] = (n & 0x7f) | 0x80;
    output[at.output++] = n;
  }

  function copy(start: number, end: number): void {
    let to = at.output;
    at.output += end - start;
    if (end - start > 128) output.set(new Uint8Array(input.buffer, start, end - start), to);
    else while (start < end) output[to++] = input[start++]!;
  }

  function writeText(bytes: Bytes): void {
    for (let i = 0; i < bytes.length; i++) output[at.output++] = bytes.charCodeAt(i);
  }

  function writeRaw(tag: number, start: number, end: number): void {
    output[at.output++] = tag;
    copy(start, end);
  }

  function writeField(tag: number, start: number, end: number): void {
    output[at.output++] = tag;
    writeVarint(end - start);
    copy(start, end);
  }

  /** Begins a field whose length is not known yet. Gives the mark that `close` needs. */
  function open(tag: number): number {
    output[at.output] = tag;
    return (at.output += 2);
  }

  function close(mark: number): void {
    const length = at.output - mark;
    if (length < 0x80) output[mark - 1] = length;
    else {
      output.copyWithin(mark + 1, mark, at.output++);
      output[mark - 1] = (length & 0x7f) | 0x80;
      output[mark] = length >> 7;
    }
  }

  return transcode;
}
