// Entities as rows of the grid. Values are cut short while still encoded, so a row costs little whatever its entity holds.
import { fromBinary, toJson, type DescMessage } from "@bufbuild/protobuf";
import { readCanonicalKey } from "../../data/index-value.js";
import { isReserved } from "../../data/names.js";
import { joinValue, splitArray, splitEntity, splitValue, Type, type Property } from "../../data/value.js";
import { decodeUtf8, toBuffer, toBytes, type Bytes } from "../../protocol/bytes.js";
import { KeySchema, ValueSchema } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import type { EntityResult } from "../../protocol/generated/opaque/google/datastore/v1/query_pb.js";
import type { Entity, Key, Row, Value } from "./api.js";
import type { Scope } from "./scope.js";
import { weigh } from "./weight.js";

const MAX_PROPERTIES = 500;
const MAX_TEXT_BYTES = 240;
/** How many values one cell shows, counting those inside arrays and embedded entities. */
const MAX_VALUES = 10;

export async function rowOf(scope: Scope, { entity, version }: EntityResult): Promise<Row> {
  const wire = toBytes(entity);
  const { key, properties } = splitEntity(wire);
  const row = { key: keyJson(key), ...cellsOf(properties) };
  const address = readCanonicalKey(key!);
  // Only a whole entity has a version. Metadata and statistics have one, but are not stored.
  if (version === 0n || isReserved(address.kind)) return row;
  return { ...row, version: String(version), weight: await weigh(scope, wire, address, properties) };
}

export function cellsOf(properties: readonly Property[]): Row {
  const cells = properties
    .slice(0, MAX_PROPERTIES)
    .map(({ name, value }) => [decodeUtf8(name), preview(value, { left: MAX_VALUES })] as const);
  return { properties: Object.fromEntries(cells), hasMoreProperties: properties.length > MAX_PROPERTIES || undefined };
}

interface Budget {
  left: number;
}

function preview(wire: Bytes, budget: Budget): Value {
  budget.left--;
  const value = splitValue(wire);
  const { type, content } = value;
  const flags = { meaning: value.meaning || undefined, excludeFromIndexes: value.excluded || undefined };
  const cut = (shown: number, all: number): Value => (shown < all ? { ...flags, fullLength: all } : flags);

  switch (type) {
    case Type.string: {
      const head = content.slice(0, MAX_TEXT_BYTES);
      // The cut may fall inside a character.
      const whole = head.length < content.length ? head.replace(/[\xc0-\xff][\x80-\xbf]*$/, "") : head;
      return { stringValue: decodeUtf8(whole), ...cut(head.length, content.length) };
    }
    case Type.blob: {
      const head = toBuffer(content.slice(0, MAX_TEXT_BYTES));
      return { blobValue: head.toString("base64"), ...cut(head.length, content.length) };
    }
    case Type.array: {
      const elements = splitArray(content);
      const values = within(budget, elements, (element) => preview(element, budget));
      return { arrayValue: { values }, ...cut(values.length, elements.length) };
    }
    case Type.entity: {
      const { key, properties } = splitEntity(content);
      const shown = within(
        budget,
        properties,
        ({ name, value }) => [decodeUtf8(name), preview(value, budget)] as const,
      );
      const entityValue: Entity = { key: keyJson(key), properties: Object.fromEntries(shown) };
      return { entityValue, ...cut(shown.length, properties.length) };
    }
    default: {
      const json = messageJson<Value>(ValueSchema, joinValue(value));
      return Object.is(json.doubleValue, -0) ? { ...json, doubleValue: "-0" } : json;
    }
  }
}

function within<Item, Shown>(budget: Budget, items: readonly Item[], show: (item: Item) => Shown): Shown[] {
  const shown: Shown[] = [];
  while (budget.left > 0 && shown.length < items.length) shown.push(show(items[shown.length]!));
  return shown;
}

const messageJson = <Json>(schema: DescMessage, wire: Bytes): Json =>
  toJson(schema, fromBinary(schema, toBuffer(wire))) as Json;

const keyJson = (wire: Bytes | undefined): Key | undefined =>
  wire === undefined ? undefined : messageJson<Key>(KeySchema, wire);
