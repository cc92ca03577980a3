import { join } from "node:path";
import { type Clock, wallMicros } from "../protocol/clock.js";
import { SetupError } from "../protocol/status.js";
import { checkUrl, schemeOf } from "./location.js";
import { MemoryStore } from "./memory/memory-store.js";
import type { Backend } from "./shared/backend.js";
import type { Store } from "./store.js";

const postgres = async (url: string): Promise<Backend> => (await import("./postgres/backend.js")).openPostgres(url);
const mongo = async (url: string): Promise<Backend> => (await import("./mongo/backend.js")).openMongo(url);

/** By the scheme of the URL. */
const BACKENDS = new Map([
  ["postgres", postgres],
  ["postgresql", postgres],
  ["mongodb", mongo],
  ["mongodb+srv", mongo],
]);

/**
 * Opens `"memory"`, a database's URL, or a data folder. There the store keeps to a subfolder, so other files may lie
 * beside it. A database has a clock of its own.
 */
export async function openStore(location: string, clock: Clock = wallMicros): Promise<Store> {
  if (location === "memory") return new MemoryStore(clock);
  const scheme = schemeOf(location);
  const openBackend = BACKENDS.get(scheme ?? "");
  if (openBackend) {
    checkUrl(location);
    const { SharedStore } = await import("./shared/shared-store.js");
    return SharedStore.open(await openBackend(location));
  }
  if (scheme || location === "") {
    throw new SetupError(
      `Kindred has no ${scheme ?? "nameless"} store. Give --store a folder, "memory", or a postgres:// or mongodb:// URL.`,
    );
  }
  const { LevelStore } = await import("./level/level-store.js");
  return LevelStore.open(join(location, "store"), location, clock);
}
