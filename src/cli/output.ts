import { SetupError } from "../protocol/status.js";
import { BUG_PREFIX } from "../server/errors.js";

/** Writes lines in one piece. A reader that has gone away, as many do once they have seen the ready line, is no error. */
export function writeLines(stream: NodeJS.WriteStream, lines: readonly string[]): void {
  if (!stream.listeners("error").includes(ignore)) stream.on("error", ignore);
  stream.write(lines.map((line) => `${line}\n`).join(""));
}

function ignore(): void {}

let logFormat = "text";

/** Takes "text" or "json", and gives it back. */
export function setLogFormat(format: string): string {
  return (logFormat = format);
}

/** No message is meant to hold a secret, but one may quote a mistyped flag or a driver's error. */
function withoutSecrets(message: string): string {
  return message.replace(/(:\/\/[^\s:/]*:)\S*@/g, "$1***@").replace(/([?&]\w*password=)[^\s&]+/gi, "$1***");
}

/** Tells the operator something. Stdout is kept for what programs read. */
export function log(text: string): void {
  write(text.startsWith(BUG_PREFIX) ? "ERROR" : "INFO", text);
}

function write(severity: "INFO" | "ERROR", text: string): void {
  const message = withoutSecrets(text);
  const line = logFormat === "json" ? JSON.stringify({ time: new Date(), severity, message }) : `kindred: ${message}`;
  writeLines(process.stderr, [line]);
}

/** A user's mistake gets one line and exit status 1. Anything else is our bug, and is thrown on with its stack. */
export function reportFailure(error: unknown): void {
  if (!(error instanceof SetupError)) throw error;
  write("ERROR", error.message);
  process.exitCode = 1;
}
