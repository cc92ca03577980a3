import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, StatusError } from "../../protocol/status.js";
import { Conflict, Interruption } from "./backend.js";

/** Long enough for the database to free what a dead server held. */
export const CONFLICT_PATIENCE_MS = 15_000;
/** Long enough to replace broken connections. Callers do the waiting for a database that is really away. */
export const INTERRUPTION_PATIENCE_MS = 2000;
const MAX_BACKOFF_MS = 200;

export function unavailable(cause: unknown): StatusError {
  if (cause instanceof StatusError) return cause;
  const state = cause instanceof Conflict ? "is too busy" : "is unavailable";
  return new StatusError("UNAVAILABLE", `The store's database ${state}: ${messageOf(cause)}`, { cause });
}

/** Repeats `attempt` after a Conflict or an Interruption, for a bounded time. Whatever fails is UNAVAILABLE. */
export async function persist<T>(attempt: () => Promise<T>, since = performance.now()): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      const patience =
        error instanceof Conflict ? CONFLICT_PATIENCE_MS : error instanceof Interruption ? INTERRUPTION_PATIENCE_MS : 0;
      if (performance.now() - since >= patience) throw unavailable(error);
    }
    await sleep(Math.random() * Math.min(2 << Math.min(failures, 16), MAX_BACKOFF_MS));
  }
}
