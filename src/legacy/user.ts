// A user is a group in App Engine's messages, and in v1 an embedded entity of unindexed strings.
import { joinEntity, joinValue, splitEntity, splitValue, Type, type Property } from "../data/value.js";
import type { Bytes } from "../protocol/bytes.js";
import { bytesField, bytesTag, varintField, varintTag, type WireReader } from "../protocol/wire.js";
import { groupField, groupTag, skipField, tagInGroup } from "./groups.js";

export const USER_VALUE = groupTag(8);

const NAMES = new Map([
  [bytesTag(9), "email"],
  [bytesTag(10), "auth_domain"],
  [bytesTag(19), "user_id"],
  [bytesTag(21), "federated_identity"],
  [bytesTag(22), "federated_provider"],
]);
/** Google's internal number for the account: required, and never shown to apps. */
const NO_ACCOUNT_NUMBER = varintField(varintTag(18), 0);

/** Reads the rest of a user, whose start tag was just read, as an encoded Entity. */
export function readUser(reader: WireReader): Bytes {
  const fields = new Map([
    ["auth_domain", ""],
    ["email", ""],
  ]);
  for (let tag; (tag = tagInGroup(reader, USER_VALUE)) !== 0;) {
    const name = NAMES.get(tag);
    if (name) fields.set(name, reader.bytes());
    else skipField(reader, tag);
  }
  const properties = [...fields].map(([name, content]): Property => ({
    name,
    value: joinValue({ type: Type.string, content, meaning: 0, excluded: true }),
  }));
  return joinEntity(undefined, properties);
}

/** The field of a PropertyValue that holds a user, given as an encoded Entity. */
export function toUserValue(entity: Bytes): Bytes {
  const { properties } = splitEntity(entity);
  const [email, domain, ...rest] = [...NAMES].map(([tag, name]) => {
    const property = properties.find((candidate) => candidate.name === name);
    return property ? bytesField(tag, splitValue(property.value).content) : "";
  });
  return groupField(USER_VALUE, [email, domain, NO_ACCOUNT_NUMBER, ...rest].join(""));
}
