import { inject } from "vitest";
import { DATABASES } from "./databases.js";

export const SHARED_STORES = DATABASES.map(({ name }) => name);

/** The URL of an empty store, for one test. */
export function freshStore(name) {
  return DATABASES.find((database) => database.name === name).fresh(inject("databases")[name]);
}
