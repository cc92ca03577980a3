// Runs an import or an export from the command line.
import { Call } from "../../protocol/call.js";
import { SetupError, StatusError } from "../../protocol/status.js";
import type { TransferService } from "../../protocol/transfer.js";
import { explained } from "../../transfer/faults.js";
import type { Tally } from "../../transfer/tally.js";
import { log } from "../output.js";
import type { Remote } from "../remote/remote.js";
import { printable } from "../remote/text.js";
import { statusAfter } from "../signals.js";
import { showProgress } from "./progress.js";
import { serviceOf } from "./service.js";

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
