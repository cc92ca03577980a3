import { misuse } from "../../models/errors.js";
import { observe } from "../../models/scope.js";
import type { Echo } from "../echo.js";
import type { Advice, Cost, Operations, RequestTrace, Step } from "../report.js";
import { escape } from "./fields.js";
import { askForEcho, echoOf } from "./headers.js";
import { Watch } from "./watch.js";

export interface Measurement<Result> {
  /** What the function gave. */
  readonly result: Result;
  /** The calls that reached Datastore, in order. */
  readonly calls: readonly Step[];
  readonly operations: Operations;
  /** In US dollars. */
  readonly cost: Cost;
  readonly advice: readonly Advice[];
  /** All of it, as the console would show it: with fetches, cache hits and times. */
  readonly trace: RequestTrace;
}

/**
 * Runs `work`, inside `db.run` or around it, and tells what its use of the models cost. It counts only that, whatever
 * else runs meanwhile. If `work` throws, so does this.
 */
export async function measure<Result>(work: () => Result): Promise<Measurement<Awaited<Result>>> {
  if (typeof work !== "function") throw misuse("measure() takes a function, such as () => User.get(id).");
  const echoes: Echo[] = [];
  let unanswered = 0;
  const watch = new Watch({
    affords: () => true,
    prepare(call, takesOwnHeaders) {
      if (takesOwnHeaders) askForEcho(call);
    },
    settle(call, succeeded) {
      const echo = echoOf(call);
      if (echo) return (echo.call.spanId = String(echoes.push(echo)));
      if (succeeded) unanswered++;
      return undefined;
    },
  });

  let result: Awaited<Result>;
  try {
    result = await observe(watch, work);
  } catch (error) {
    watch.end();
    throw error;
  }
  escape(result);
  const report = { request: "", ...watch.end()() };
  // A budget that passed because nothing was counted would be worse than none.
  if (unanswered > 0) throw misuse("measure() needs Kindred, in process or as a server. This server reports no costs.");

  const trace = (await import("../views/measured.js")).traceOf(echoes, report);
  const { timeline, operations, cost, advice } = trace;
  return { result, calls: timeline.filter(({ type }) => type === "datastore"), operations, cost, advice, trace };
}
