// Limits that hold in both modes. Those that differ are in rules.ts.

/** For a kind, a key name, a property name, and an indexed string or blob. */
export const MAX_SHORT_BYTES = 1500;
export const MAX_UNINDEXED_BYTES = 1_048_487;
export const MAX_ENTITY_BYTES = 1_048_572;
export const MAX_ENTITY_DEPTH = 20;
export const MAX_KEY_BYTES = 6 * 1024;
export const MAX_PATH_ELEMENTS = 100;
export const MAX_VECTOR_DIMENSIONS = 2048;
/** Indexed values plus composite index rows, for one entity. */
export const MAX_INDEX_ENTRIES = 20_000;
export const MAX_COMPOSITE_BYTES = 2 * 1024 * 1024;
export const MAX_LOOKUP_KEYS = 1000;
