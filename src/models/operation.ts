// What every call of the user's goes through.
import { StatusError } from "../protocol/status.js";
import { type Actor, currentActor } from "./scope.js";

/**
 * Runs `work` in the current scope, and rejects instead of throwing. A refusal is made where a reply or a batch is handled,
 * far from the code that asked. So it gets the frames of the code that awaits it, which V8 finds only when they are needed.
 */
export async function operation<T>(work: (actor: Actor) => T | Promise<T>): Promise<T> {
  const working = work(currentActor());
  try {
    return await working;
  } catch (error) {
    if (error instanceof StatusError) addFrames(error);
    throw error;
  }
}

function addFrames(error: Error): void {
  const here: { stack?: unknown } = {};
  Error.captureStackTrace(here, addFrames);
  // `Error.prepareStackTrace` can make a stack anything.
  if (typeof error.stack !== "string" || typeof here.stack !== "string") return;
  const known = error.stack.split("\n");
  const added = here.stack.split("\n").filter((line) => line.includes(" at async ") && !known.includes(line));
  error.stack = [...known, ...added].join("\n");
}
