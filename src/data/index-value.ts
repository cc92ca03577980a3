// Between a canonical Value and its form in an index.
import { isUtf8, type Bytes } from "../protocol/bytes.js";
import { varint64, WireReader } from "../protocol/wire.js";
import { KeyUses, readKey, writeKey, type Address, type Key } from "./key.js";
import { Meaning } from "./meaning.js";
import {
  decodeDouble,
  decodeInt64,
  decodeText,
  encodeBigInt,
  encodeDouble,
  encodeInt64,
  encodeText,
  KEY_END,
  Rank,
} from "./ordering.js";
import { Database, Partition } from "./partition.js";
import { microsOf, splitTimestamp } from "./time.js";
import {
  doubleValue,
  joinEntity,
  joinGeoPoint,
  joinValue,
  NULL_VALUE,
  plainValue,
  splitEntity,
  splitGeoPoint,
  splitValue,
  Type,
  type Value,
} from "./value.js";

/** What users are compared by, in order. */
const USER_FIELDS = ["email", "auth_domain"];

/** Canonical keys name their project, so nothing is ever filled in from this. */
const ANY_DATABASE = Database.of("any", "");

/** Reads an encoded Key that has been through the canonical walk. */
export function readCanonicalKey(wire: Bytes): Key {
  return readKey(wire, ANY_DATABASE, KeyUses.embedded);
}

export function keyIndexValue({ partition, path }: Address): Bytes {
  return Rank.key + partition.id + path + KEY_END;
}

/** The ordered encoding of a value, or nothing for an array or an entity other than a user. */
export function toIndexValue({ type, content, meaning }: Value): Bytes | undefined {
  switch (type) {
    case Type.string:
    case Type.blob:
      return Rank.string + encodeText(content);
    case Type.integer: {
      const reader = new WireReader(content);
      const low = reader.varint();
      return Rank.integer + encodeInt64(reader.high, low);
    }
    case Type.timestamp:
      return Rank.integer + encodeBigInt(microsOf(splitTimestamp(content)));
    case Type.boolean:
      return Rank.boolean + content;
    case Type.double:
      return Rank.double + encodeDouble(new WireReader(content).double());
    case Type.null:
      return Rank.null;
    case Type.geoPoint:
      return Rank.geoPoint + splitGeoPoint(content).map(encodeDouble).join("");
    case Type.key:
      return keyIndexValue(readCanonicalKey(content));
    default:
      return meaning === Meaning.user ? userIndexValue(content) : undefined;
  }
}

function userIndexValue(content: Bytes): Bytes {
  const { properties } = splitEntity(content);
  const fields = USER_FIELDS.map((field) => splitValue(properties.find(({ name }) => name === field)?.value ?? ""));
  return Rank.user + fields.map((field) => encodeText(field.content)).join("");
}

/** The encoded Value that a projection returns. An index does not tell a timestamp from an integer. */
export function toProjectedValue(encoded: Bytes): Bytes {
  const value = fromIndexValue(encoded);
  return joinValue({ ...value, meaning: value.meaning || Meaning.projected });
}

export function fromIndexValue(encoded: Bytes): Value {
  switch (encoded[0]) {
    case Rank.string: {
      const [text] = decodeText(encoded, 1);
      return plainValue(isUtf8(text) ? Type.string : Type.blob, text);
    }
    case Rank.integer:
      return plainValue(Type.integer, varint64(...decodeInt64(encoded, 1)));
    case Rank.boolean:
      return plainValue(Type.boolean, encoded.slice(1));
    case Rank.double:
      return doubleValue(decodeDouble(encoded, 1));
    case Rank.geoPoint:
      return plainValue(Type.geoPoint, joinGeoPoint(decodeDouble(encoded, 1), decodeDouble(encoded, 9)));
    case Rank.key: {
      const partition = Partition.decode(encoded.slice(1));
      return plainValue(Type.key, writeKey(partition, encoded.slice(1 + partition.id.length, -1)));
    }
    case Rank.user: {
      let at = 1;
      const properties = USER_FIELDS.map((name) => {
        const [text, end] = decodeText(encoded, at);
        at = end;
        return { name, value: joinValue({ ...plainValue(Type.string, text), excluded: true }) };
      });
      return { ...plainValue(Type.entity, joinEntity(undefined, properties)), meaning: Meaning.user };
    }
    default:
      return NULL_VALUE;
  }
}
