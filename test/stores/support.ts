import { inject, onTestFinished } from "vitest";
import { DATABASES } from "./databases.js";

export const SHARED_STORES = DATABASES.map(({ name }) => name);

/** The URL of an empty store, for one test. */
export function freshStore(name) {
  return DATABASES.find((database) => database.name === name).fresh(inject("databases")[name]);
}

const emptied = Object.fromEntries(SHARED_STORES.map((name) => [name, []]));

/** As `freshStore`, but it may have been set up for an earlier test, where that is slow. Close it before the test ends. */
export async function emptyStore(name) {
  const { empty } = DATABASES.find((database) => database.name === name);
  const url = emptied[name].pop() ?? (await freshStore(name));
  // Hooks run last to first.
  if (empty)
    onTestFinished(async ({ task }) => void (task.result.state === "pass" && emptied[name].push(await empty(url))));
  return url;
}
