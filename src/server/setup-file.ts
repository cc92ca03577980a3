import { readFileSync } from "node:fs";
import { messageOf, SetupError } from "../protocol/status.js";

/** Reads the text file that `flag` names. Throws a `SetupError` if it is unreadable or empty. */
export function readSetupFile(flag: string, path: string): string {
  let text: string;
  try {
    text = readFileSync(path, "utf8");
  } catch (error) {
    throw new SetupError(`Cannot read ${flag} ${path} (${messageOf(error)}). Check its path and permissions.`);
  }
  if (text.trim() === "") throw new SetupError(`${flag} ${path} is empty. Fill it, or name another file.`);
  return text;
}
