// A value's `meaning` is a hint left from App Engine's property types. It is stored as given, if it suits the value.
import { invalidArgument } from "../protocol/status.js";
import { MAX_VECTOR_DIMENSIONS } from "./limits.js";
import { quote } from "./names.js";
import { fitsTimestamp } from "./time.js";
import { numberIn, splitArray, splitEntity, splitValue, Type, type Value } from "./value.js";

export const Meaning = {
  link: 2,
  microseconds: 7,
  rating: 13,
  text: 15,
  projected: 18,
  user: 20,
  compressed: 22,
  vector: 31,
} as const;

type Field = readonly [name: string, type: number];

const STRING: Field = ["string_value", Type.string];
const INTEGER: Field = ["integer_value", Type.integer];
const BLOB: Field = ["blob_value", Type.blob];

const FIELD_OF_MEANING = new Map<number, Field>([
  ...[1, 2, 3, 4, 5, 6, 8, 10, 11, 12, 15, 17].map((meaning) => [meaning, STRING] as const),
  [7, INTEGER],
  [13, INTEGER],
  [16, BLOB],
  [22, BLOB],
  [20, ["entity_value", Type.entity]],
  [23, ["geo_point_value", Type.geoPoint]],
]);

const USER_FIELDS = ["email", "auth_domain", "user_id", "federated_identity", "federated_provider"];

/** Whether a value of this type, other than an array, may have this meaning. */
export function suitsType(meaning: number, type: number): boolean {
  return FIELD_OF_MEANING.get(meaning)?.[1] === type;
}

/** Checks the meaning of a value that is not an array. */
export function checkMeaning(value: Value, property: string, indexed: boolean): void {
  const { meaning, type } = value;
  const field = FIELD_OF_MEANING.get(meaning);
  if (!field) throw invalidArgument(`Unknown value meaning ${meaning}.`);
  const subject = `The value of property ${quote(property)}`;
  if (field[1] !== type) {
    throw invalidArgument(`${subject} has a meaning ${meaning} which does not match ${field[0]} field.`);
  }
  if (indexed && (meaning === Meaning.text || meaning === Meaning.compressed)) {
    throw invalidArgument(`Indexed value has meaning ${meaning}. Exclude property ${quote(property)} from indexes.`);
  }
  const integer = numberIn(value);
  if (typeof integer === "bigint") {
    if (meaning === Meaning.rating && (integer < 0n || integer > 100n)) {
      throw invalidArgument(`${subject} is a rating (meaning ${meaning}), and must be from 0 to 100.`);
    }
    if (meaning === Meaning.microseconds && fitsTimestamp(integer)) {
      throw invalidArgument(`${subject} has meaning ${meaning}, but fits a timestamp_value. Write it as one.`);
    }
  }
  if (meaning === Meaning.user) checkUser(value, `${subject} is a user (meaning ${meaning}), and`);
}

function checkUser({ content }: Value, subject: string): void {
  const { key, properties } = splitEntity(content);
  if (key !== undefined) throw invalidArgument(`${subject} must not have a key.`);
  for (const { name, value } of properties) {
    if (!USER_FIELDS.includes(name)) throw invalidArgument(`${subject} can hold only ${USER_FIELDS.join(", ")}.`);
    const { type, excluded } = splitValue(value);
    if (type !== Type.string || !excluded) throw invalidArgument(`${subject} its ${name} must be an unindexed string.`);
  }
  for (const required of USER_FIELDS.slice(0, 2)) {
    if (!properties.some(({ name }) => name === required)) throw invalidArgument(`${subject} lacks its ${required}.`);
  }
}

export function isVector({ type, meaning }: Value): boolean {
  return type === Type.array && meaning === Meaning.vector;
}

/** The components in an array's content, which must make a valid vector. */
export function readVector(content: string): number[] {
  const elements = splitArray(content);
  if (elements.length === 0) throw invalidArgument("Cannot have a zero length vector.");
  if (elements.length > MAX_VECTOR_DIMENSIONS) {
    throw invalidArgument(`Vectors must have at most ${MAX_VECTOR_DIMENSIONS} dimensions.`);
  }
  return elements.map((element) => {
    const component = numberIn(splitValue(element));
    if (typeof component !== "number") throw invalidArgument("Vector can contain only double values.");
    if (Number.isNaN(component)) throw invalidArgument("Vector cannot contain NaN values.");
    return component;
  });
}
