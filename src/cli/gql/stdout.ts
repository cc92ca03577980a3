import { messageOf, SetupError } from "../../protocol/status.js";

/** The reader has seen enough, as `head` soon has. That is no failure. */
export class OutputClosed extends Error {}

/** Resolves once the text is handed over, so that a slow reader holds the query back. */
export function print(text: string): Promise<void> {
  const { stdout } = process;
  // The callback gets the error too.
  if (!stdout.listeners("error").includes(ignore)) stdout.on("error", ignore);
  return new Promise((resolve, reject) => {
    stdout.write(text, (error: NodeJS.ErrnoException | null | undefined) => {
      if (!error) resolve();
      else if (error.code === "EPIPE") reject(new OutputClosed());
      else reject(new SetupError(`Cannot write the results: ${messageOf(error)}`));
    });
  });
}

export function printLines(lines: readonly string[]): Promise<void> {
  return print(lines.map((line) => `${line}\n`).join(""));
}

function ignore(): void {}
