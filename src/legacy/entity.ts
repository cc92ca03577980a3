// Between App Engine's EntityProto, which exports and its own API carry, and a v1 Entity.
export { fromLegacyEntity, fromLegacyProperty } from "./from-legacy.js";
export { toLegacyEntity, toLegacyProperty, type LegacyOptions } from "./to-legacy.js";
