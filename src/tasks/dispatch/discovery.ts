import type { DatabaseName } from "../setting.js";
import type { Tasks } from "../tasks.js";
import { Loop } from "./loop.js";

/** Shorter than a lease, so that a dead server's tasks are known by the time that they are due again. */
const INTERVAL = 3e6;
/** Where there are very many databases, listing them takes at most this part of the time, down to one round a minute. */
const SHARE = 0.05;
const MAX_INTERVAL = 60e6;

/**
 * On a shared store, has each database that uses tasks polled, whichever server it was that added them. A server whose
 * store has none loads no more than this. Gives the function that stops it.
 */
export function discover(
  findDatabases: () => Promise<readonly DatabaseName[]>,
  load: () => Promise<Tasks>,
  setting: ConstructorParameters<typeof Loop>[1],
): () => Promise<void> {
  const loop = new Loop(async () => {
    const start = performance.now();
    const databases = await findDatabases();
    const micros = (performance.now() - start) * 1000;
    const next = setting.clock() + Math.min(Math.max(INTERVAL, micros / SHARE), MAX_INTERVAL);
    for (const database of databases) (await load()).of(database).dispatcher.poll();
    return next;
  }, setting);
  loop.wake();
  return () => loop.stop();
}
