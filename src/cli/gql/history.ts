// The prompt's history, one query a line, in a file that only its owner can read: queries quote the data.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../protocol/status.js";
import { log } from "../output.js";
import { printable } from "../remote/text.js";

export const MAX_ENTRIES = 1000;
const PRIVATE = { mode: 0o600 };

export class History {
  /** Newest first. */
  entries: string[] = [];
  #file: string | undefined = join(homedir(), ".kindred_gql_history");

  constructor() {
    this.#useFile((file) => {
      const all = existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
      const kept = all.slice(-MAX_ENTRIES);
      if (all.length > 2 * MAX_ENTRIES) writeFileSync(file, `${kept.join("\n")}\n`, PRIVATE);
      this.entries = kept.reverse();
    });
  }

  /** Saves at once, so that prompts side by side lose nothing of each other's. No GQL string spans lines. */
  add(text: string): void {
    const entry = printable(
      text
        .trim()
        .split("\n")
        .map((line) => line.trim().replaceAll("\t", " "))
        .join(" "),
    );
    if (entry === "" || entry === this.entries[0]) return;
    this.entries = [entry, ...this.entries.slice(0, MAX_ENTRIES - 1)];
    this.#useFile((file) => appendFileSync(file, `${entry}\n`, PRIVATE));
  }

  #useFile(use: (file: string) => void): void {
    try {
      if (this.#file !== undefined) use(this.#file);
    } catch (error) {
      log(`The history will not be kept: ${messageOf(error)}`);
      this.#file = undefined;
    }
  }
}
