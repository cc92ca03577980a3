import { createHash, timingSafeEqual } from "node:crypto";
import { SetupError } from "../protocol/status.js";
import { readSetupFile } from "./setup-file.js";

/** Digests all have one length, so comparing them takes the same time whatever was sent. */
const digestOf = (token: string): Buffer => createHash("sha256").update(token).digest();

/** Reads one token a line, less blank lines and `#` comments, and gives the test for them. Throws a `SetupError`. */
export function readTokens(path: string): (token: string) => boolean {
  const digests: Buffer[] = [];
  for (const [index, line] of readSetupFile("--token-file", path).split("\n").entries()) {
    const token = line.trim();
    if (token === "" || token.startsWith("#")) continue;
    if (/[^!-~]/.test(token)) {
      throw new SetupError(
        `Line ${index + 1} of --token-file ${path} is not a token. Use printable ASCII without spaces.`,
      );
    }
    digests.push(digestOf(token));
  }
  if (digests.length === 0) throw new SetupError(`--token-file ${path} holds no token. Write one token a line.`);

  return (token) => {
    const digest = digestOf(token);
    return digests.reduce((found, known) => timingSafeEqual(known, digest) || found, false);
  };
}
