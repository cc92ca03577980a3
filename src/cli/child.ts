import { spawn } from "node:child_process";
import { isatty } from "node:tty";
import { log } from "./output.js";
import { statusAfter } from "./signals.js";

const FORWARDED = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

/** An exit status, or the signal that ended a program. */
export type Ending = number | NodeJS.Signals;

/**
 * Runs a program, with no shell, on this process's stdin, stdout and stderr. Signals go to it until it ends.
 * One that cannot be run ends as in a shell: with 127 and the message `ifMissing`, or with 126.
 */
export async function runChild(
  program: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv,
  ifMissing: string,
): Promise<Ending> {
  // A terminal sends Ctrl-C to the child too, and test runners take a second one as an order to skip their clean-up.
  let terminalInterrupts = isatty(0);
  let child: ReturnType<typeof spawn> | undefined;
  const forward = (signal: NodeJS.Signals): void => {
    if (signal === "SIGINT" && terminalInterrupts) terminalInterrupts = false;
    else child?.kill(signal);
  };
  for (const signal of FORWARDED) process.on(signal, forward);
  try {
    return await new Promise<Ending>((resolve, reject) => {
      child = spawn(program, args, { env, stdio: "inherit" });
      child.on("error", reject).on("exit", (status, signal) => resolve(signal ?? status ?? 1));
    });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    log(code === "ENOENT" ? ifMissing : `Cannot run ${JSON.stringify(program)} (${code}). Is it an executable file?`);
    return code === "ENOENT" ? 127 : 126;
  } finally {
    for (const signal of FORWARDED) process.off(signal, forward);
  }
}

/** Has this process end as the child did. */
export function endLike(ending: Ending): void {
  process.exitCode = typeof ending === "number" ? ending : statusAfter(ending);
  // A shell leaves a loop on Ctrl-C only if the command died of the signal.
  if (ending === "SIGINT") process.kill(process.pid, ending);
}
