// Runs the built command, dist/kindred.js, as a user would. `npm run build` must have run.
import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

export const KINDRED = fileURLToPath(new URL("../../dist/kindred.js", import.meta.url));

export const READY = /^export DATASTORE_EMULATOR_HOST=(\S+)\n\[datastore\] Dev App Server is now running\.$/m;

export interface ProcessOptions {
  cwd?: string;
  /** Added to this process's environment. An undefined value removes the variable. */
  env?: Record<string, string | undefined>;
}

export interface Result {
  /** Null when a signal ended the process. */
  status: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

/** Starts any program and collects what it prints. */
export function launch(program: string, args: string[], { cwd, env }: ProcessOptions = {}) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  const printed = { stdout: "", stderr: "", both: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text: string) => {
      printed[stream] += text;
      printed.both += text;
    });
  }
  const exited = new Promise<Result>((resolve, reject) => {
    child.on("error", reject);
    child.on("close", (status, signal) => resolve({ status, signal, stdout: printed.stdout, stderr: printed.stderr }));
  });
  return {
    child,
    /** Resolves when the process has ended and all its output is read. */
    exited,
    /** Everything printed so far, on stdout and stderr. */
    output: () => printed.both,
    /** Resolves once the stream has printed a match. Rejects, with the output, if the process ends first. */
    waitFor(pattern: RegExp, stream: "stdout" | "stderr" = "stdout") {
      return new Promise<RegExpExecArray>((resolve, reject) => {
        const check = () => {
          const match = pattern.exec(printed[stream]);
          if (!match) return;
          child[stream].off("data", check);
          resolve(match);
        };
        child[stream].on("data", check);
        check();
        exited.then(
          () => reject(new Error(`The process ended before it printed ${pattern}:\n${printed.both}`)),
          reject,
        );
      });
    },
    /** Sends the signal and waits for the end. Harmless if the process has already ended. */
    stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return exited;
    },
  };
}

/** Starts `kindred ARGS` and does not wait for anything. */
export function launchKindred(args: string[], options?: ProcessOptions) {
  return launch(process.execPath, [KINDRED, ...args], options);
}

/** Runs `kindred ARGS` to its end, with nothing on stdin. */
export function runKindred(args: string[], options?: ProcessOptions) {
  const { child, exited } = launchKindred(args, options);
  child.stdin.end();
  return exited;
}

/**
 * Runs `kindred start ARGS` on a free loopback port and waits until it is ready. The caller must `stop()` it.
 * Give `--store` or a scratch `cwd`: the default store is a folder in the working directory.
 */
export async function startKindred(args: string[] = [], options?: ProcessOptions) {
  const kindred = launchKindred(["start", "--host-port", "127.0.0.1:0", ...args], options);
  const ready = await kindred.waitFor(READY);
  return { ...kindred, hostPort: ready[1]! };
}
