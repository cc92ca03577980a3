import { join } from "node:path";
import { type Clock, wallMicros } from "../protocol/clock.js";
import { SetupError } from "../protocol/status.js";
import { MemoryStore } from "./memory/memory-store.js";
import type { Store } from "./store.js";

/** Opens `"memory"` or a data folder. The store keeps to a subfolder, so other files may lie beside it. */
export async function openStore(location: string, clock: Clock = wallMicros): Promise<Store> {
  if (location === "memory") return new MemoryStore(clock);
  const scheme = /^([a-z][a-z+]+):\/\//i.exec(location)?.[1];
  if (scheme || location === "") {
    throw new SetupError(`Kindred has no ${scheme ?? "nameless"} store. Give --store a folder, or "memory".`);
  }
  const { LevelStore } = await import("./level/level-store.js");
  return LevelStore.open(join(location, "store"), location, clock);
}
