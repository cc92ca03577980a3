// The benchmark's one kind of entity: ten properties, about 500 bytes. An item is a function of its id and version,
// so any answer can be checked without keeping what was written.
import { randomBytes } from "node:crypto";
import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import {
  EntitySchema,
  KeySchema,
  PartitionIdSchema,
  type Entity,
  type Key,
  type ValueSchema,
} from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import { PROJECT } from "../client/client.js";
import { Random, times } from "./random.js";

export const KIND = "Item";
/** New for each run, so that a server that is already in use keeps its data. */
export const PARTITION = create(PartitionIdSchema, {
  projectId: PROJECT,
  namespaceId: `b${randomBytes(4).toString("hex")}`,
});

export const CATEGORIES = times(40, (i) => `category-${10 + i}`);
export const TAGS = times(100, (i) => `tag-${i}`);
export const REGIONS = 5;
export const MAX_PRICE = 1000;
export const MAX_STOCK = 1e9;
const ITEMS_PER_SHOP = 50;
const BODY_LENGTH = 220;

/** Random letters, so that a store which compresses gains no more than on real text. */
const LETTERS = (() => {
  const random = new Random(0);
  return times(1 << 18, () => String.fromCharCode(97 + random.below(26))).join("");
})();

export interface Item {
  readonly id: number;
  readonly category: string;
  readonly region: number;
  readonly price: number;
  readonly stock: number;
  /** Milliseconds. */
  readonly created: number;
  readonly active: boolean;
  readonly tags: readonly string[];
  readonly title: string;
  readonly latitude: number;
  /** Where the unindexed text starts in `LETTERS`. */
  readonly body: number;
}

export type Value = MessageInitShape<typeof ValueSchema>;

export const integerValue = (n: number): Value => ({ valueType: { case: "integerValue", value: BigInt(n) } });
export const doubleValue = (value: number): Value => ({ valueType: { case: "doubleValue", value } });
export const arrayValue = (values: Value[]): Value => ({ valueType: { case: "arrayValue", value: { values } } });
export const stringValue = (value: string): Value => ({ valueType: { case: "stringValue", value } });

/** The properties that queries use, each with the encoding of one of its values. */
const QUERIED = {
  category: stringValue,
  region: integerValue,
  price: doubleValue,
  stock: integerValue,
  created: (ms: number): Value => ({ valueType: { case: "timestampValue", value: timestampFromMs(ms) } }),
  active: (value: boolean): Value => ({ valueType: { case: "booleanValue", value } }),
  tags: stringValue,
  title: stringValue,
};

export type Property = keyof typeof QUERIED;
export type Scalar = string | number | boolean;

export function valueOf(property: Property, value: Scalar | readonly Scalar[]): Value {
  const encode = QUERIED[property] as (scalar: Scalar) => Value;
  return typeof value === "object" ? arrayValue(value.map(encode)) : encode(value);
}

/** Ids start at 1. Each version draws all its values anew. */
export function itemOf(id: number, version = 0): Item {
  const random = new Random(id, version);
  return {
    id,
    category: random.pick(CATEGORIES),
    region: random.below(REGIONS),
    price: random.fraction() * MAX_PRICE,
    stock: random.below(MAX_STOCK),
    created: Date.UTC(2020, 0) + random.below(1e11),
    active: random.below(2) === 0,
    tags: random.pickSeveral(3, TAGS),
    title: random.below(2 ** 32).toString(36),
    latitude: random.fraction() * 90,
    body: random.below(LETTERS.length - BODY_LENGTH),
  };
}

export const bodyOf = ({ body }: Item): string => LETTERS.slice(body, body + BODY_LENGTH);

export function shopOf(id: number): number {
  return Math.ceil(id / ITEMS_PER_SHOP);
}

export function keyWith(...path: [kind: string, id: number][]): Key {
  return create(KeySchema, {
    partitionId: PARTITION,
    path: path.map(([kind, id]) => ({ kind, idType: { case: "id" as const, value: BigInt(id) } })),
  });
}

export function rootKey(kind: string, id: number): Key {
  return keyWith([kind, id]);
}

export function keyOf(id: number): Key {
  return keyWith(["Shop", shopOf(id)], [KIND, id]);
}

/** The id in the last element of a key, or NaN. */
export function idIn(key: Key | undefined): number {
  return Number(key?.path.at(-1)?.idType.value);
}

export function entityWith(key: Key, properties: Record<string, Value>): Entity {
  return create(EntitySchema, { key, properties });
}

/** The whole entity, or its key and the selected properties. */
export function entityOf(item: Item, select?: readonly Property[]): Entity {
  const names = select ?? (Object.keys(QUERIED) as Property[]);
  const properties: Record<string, Value> = {};
  for (const name of names) properties[name] = valueOf(name, item[name]);
  if (!select) {
    const { latitude } = item;
    properties.place = { valueType: { case: "geoPointValue", value: { latitude, longitude: -2 * latitude } } };
    properties.body = { ...stringValue(bodyOf(item)), excludeFromIndexes: true };
  }
  return entityWith(keyOf(item.id), properties);
}
