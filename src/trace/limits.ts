// Bounds that the application and the server must agree on.

/** The most calls, fetches or cache hits that one request lists. */
export const MAX_STEPS = 1000;
/** The most call sites of one call. */
export const MAX_SITES = 5;
/** The most reports that are posted at once. */
export const MAX_REPORTS = 1000;
/** Fewer entities than this are not worth a projection. */
export const MIN_PROJECTED_ENTITIES = 10;
