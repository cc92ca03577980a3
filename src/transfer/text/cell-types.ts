/** What a flag can say that a column holds. */
export const CELL_TYPES = ["string", "text", "int", "double", "bool", "timestamp", "json"] as const;

export type CellType = (typeof CELL_TYPES)[number];
