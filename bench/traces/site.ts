// What the app of the target `middleware` and its load agree on.

export const FRAMEWORKS = ["node:http", "Express", "Hono"] as const;
export type Framework = (typeof FRAMEWORKS)[number];

export const USERS = 500;
export const CITIES = 10;
