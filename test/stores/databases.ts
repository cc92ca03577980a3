// The databases that the tests of shared stores run on. Each has a `name`, a `start()` that gives `{ url, stop }`, and a
// `fresh(url)` that gives the URL of an empty store there. One where that is slow also has `empty(url)`.
import { mongo } from "./mongo.js";
import { postgres } from "./postgres.js";

const ALL = [postgres, mongo];
const wanted = process.env.KINDRED_STORES?.split(",") ?? ALL.map(({ name }) => name);

export const DATABASES = wanted.map((name) => {
  const database = ALL.find((database) => database.name === name);
  if (!database) throw new Error(`KINDRED_STORES names ${name}, which is none of ${ALL.map(({ name }) => name)}.`);
  return database;
});
