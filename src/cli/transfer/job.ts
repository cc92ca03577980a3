// What running an import and an export from the command line have in common.
import { fieldOf } from "../../messages/replies.js";
import { toBytes } from "../../protocol/bytes.js";
import { Call } from "../../protocol/call.js";
import { SetupError, StatusError, UnsentError } from "../../protocol/status.js";
import type { TransferService } from "../../protocol/transfer.js";
import { bytesTag } from "../../protocol/wire.js";
import { explained } from "../../transfer/faults.js";
import { readFrames } from "../../transfer/frames.js";
import { showDatabase } from "../../transfer/import/destination.js";
import type { Tally } from "../../transfer/tally.js";
import { log } from "../output.js";
import { alignRows } from "../remote/columns.js";
import { Refusal, Unreached, type Remote } from "../remote/remote.js";
import { printable } from "../remote/text.js";
import { statusAfter } from "../signals.js";
import { showProgress } from "./progress.js";

const PROJECT = bytesTag(8);
const MAX_KINDS_SHOWN = 50;

/** Gives the failures of the transfer code the form that the command reports in one line. */
export async function reporting(work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    const known = explained(error);
    if (!(known instanceof StatusError)) throw known;
    if (known.status !== "CANCELLED") throw new SetupError(printable(known.message));
    log(printable(known.message.replace(/^The call was cancelled/, "Interrupted")));
  }
}

interface Job<Result> {
  readonly tally: Tally;
  run(service: TransferService, call: Call): Promise<Result>;
}

/** Runs a job on a server, with a progress bar. The first signal stops it in good order, and a second at once. */
export async function runJob<Result>(job: Job<Result>, remote: Remote, verb: string): Promise<Result> {
  const [call, stop] = [new Call(), new AbortController()];
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    process.once(signal, () => {
      process.exitCode = statusAfter(signal);
      call.cancel();
      stop.abort(new StatusError("CANCELLED", "Interrupted."));
    });
  }
  const progress = showProgress(verb, job.tally);
  try {
    return await job.run(serviceOf(remote, stop.signal), call);
  } finally {
    progress.stop();
  }
}

function serviceOf(remote: Remote, signal: AbortSignal): TransferService {
  return {
    async commit(request) {
      const project = fieldOf(toBytes(request), PROJECT);
      return toBytes(await remote.call("commit", request, undefined, project).catch(rethrow));
    },
    adoptIds: (used) => remote.json<void>("POST", "/kindred/ids:adopt", used).catch(rethrow),
    async *readSnapshot(request) {
      try {
        yield* readFrames(remote.stream("/kindred/snapshot", request, signal));
      } catch (error) {
        rethrow(error);
      }
    },
  };
}

function rethrow(error: unknown): never {
  if (error instanceof Refusal) throw new StatusError(error.status, error.message);
  if (error instanceof Unreached) throw new UnsentError("UNAVAILABLE", error.message);
  throw error instanceof SetupError ? new StatusError("UNAVAILABLE", error.message) : error;
}

/** The entities of each kind, under their database. */
export function describeTally({ databases }: Tally): string[] {
  return databases.flatMap(({ project, database, kinds }) => {
    const sorted = [...kinds].sort(([a], [b]) => (a < b ? -1 : 1));
    const rows = sorted
      .slice(0, MAX_KINDS_SHOWN)
      .map(([kind, count]) => [`  ${printable(kind)}`, count.toLocaleString("en-US")]);
    const more = kinds.size > rows.length ? [`  and ${kinds.size - rows.length} more kinds`] : [];
    return [`Project ${project}, database ${showDatabase(database)}:`, ...alignRows(rows), ...more];
  });
}

/** A misspelt --kind must not pass for a success. */
export function logAbsentKinds({ databases }: Tally, wanted: readonly string[] | undefined, done: string): void {
  for (const kind of wanted ?? []) {
    if (databases.some(({ kinds }) => kinds.has(kind))) continue;
    log(`No entity of the kind ${printable(JSON.stringify(kind))} was ${done}.`);
  }
}
