// The field tags and meanings of App Engine's EntityProto, Property and PropertyValue.
import { bytesTag, doubleTag, varintTag } from "../protocol/wire.js";
import { groupTag } from "./groups.js";

export const EntityField = { key: bytesTag(13), indexed: bytesTag(14), unindexed: bytesTag(15), group: bytesTag(16) };

export const PropertyField = {
  meaning: varintTag(1),
  uri: bytesTag(2),
  name: bytesTag(3),
  multiple: varintTag(4),
  value: bytesTag(5),
  stashed: varintTag(6),
  computed: varintTag(7),
};

export const ValueField = {
  integer: varintTag(1),
  boolean: varintTag(2),
  bytes: bytesTag(3),
  double: doubleTag(4),
  point: groupTag(5),
  latitude: doubleTag(6),
  longitude: doubleTag(7),
};

/** Meanings that tell the type of an old value. In v1 the type is the field. */
export const OldMeaning = { timestamp: 7, point: 9, blob: 14, shortBlob: 16, entity: 19, emptyList: 24 };

/** In v1, the meaning of a point that was stored without its old meaning. */
export const BARE_POINT = 23;

/**
 * Values of a Property's `meaning_uri`. Google's readers know the first, and ignore the others, which keep what v1 can
 * say and the old format cannot.
 */
export const Uri = {
  compressed: "ZLIB",
  /** An indexed blob that spells out its meaning. */
  shortBlob: "kindred:meaning-16",
  /** An embedded entity whose key is present, but blank. */
  blankKey: "kindred:blank-key",
  /** A vector's component that is itself excluded from indexes. */
  excluded: "kindred:excluded",
};
