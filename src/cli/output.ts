import { SetupError } from "../protocol/status.js";

/** Writes lines in one piece. A reader that has gone away, as many do once they have seen the ready line, is no error. */
export function writeLines(stream: NodeJS.WriteStream, lines: readonly string[]): void {
  if (!stream.listeners("error").includes(ignore)) stream.on("error", ignore);
  stream.write(lines.map((line) => `${line}\n`).join(""));
}

function ignore(): void {}

/** Tells the operator something. Stdout is kept for what programs read. */
export function log(message: string): void {
  writeLines(process.stderr, [`kindred: ${message}`]);
}

/** A user's mistake gets one line and exit status 1. Anything else is our bug, and is thrown on with its stack. */
export function reportFailure(error: unknown): void {
  if (!(error instanceof SetupError)) throw error;
  log(error.message);
  process.exitCode = 1;
}
