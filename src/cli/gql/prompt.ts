// The interactive prompt. A line that is a whole query runs at once. Any other starts a query of several lines, which
// ends with a semicolon or an empty line.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { SetupError } from "../../protocol/status.js";
import { writeLines } from "../output.js";
import { History, MAX_ENTRIES } from "./history.js";
import type { Session } from "./session.js";
import { GqlError } from "./statements.js";

const PROMPT = "gql> ";
const CONTINUATION = "...> ";
/** Lines that come closer together than this were pasted, and are read as one. */
const PASTE_GAP_MS = 15;
/** A query of every kind is seldom what is meant by a line that ends before FROM. */
const LACKS_FROM = /^\s*SELECT\b(?!.*\b(?:FROM|WHERE|ORDER|LIMIT|OFFSET)\b)/is;

const HELP = [
  "SELECT * FROM __kind__                               the kinds",
  "SELECT * FROM Task WHERE done = FALSE LIMIT 10       entities",
  "SELECT COUNT(*) FROM Task                            an aggregation",
  "",
  "A whole query runs at Enter. To go on in the next line, end this one with \\ or in mid-clause;",
  "then finish with ; or an empty line. Ctrl-C cancels, and Ctrl-D or exit leaves.",
];

const tell = (...lines: string[]): void => writeLines(process.stderr, lines);

export async function prompt(session: Session): Promise<void> {
  // A wrong address or token shows now, not after the first query has been typed.
  await session.remote.call("allocateIds", new Uint8Array());
  tell(`Connected to ${session.remote.target.url.origin}, ${session.place}. Type help for help.`);
  await new Prompt(session).run();
}

class Prompt {
  readonly #history = new History();
  /** Readline's own list. It would keep single lines, so it is overwritten with whole queries. */
  readonly #recalled = [...this.#history.entries];
  readonly #terminal = createInterface({
    input: process.stdin,
    output: process.stderr,
    history: this.#recalled,
    historySize: MAX_ENTRIES,
  });
  /** Lines that have been entered and not yet looked at. */
  #unread: string[] = [];
  /** The lines so far of a query that goes on. */
  #pending: string[] = [];
  #running: AbortController | undefined;
  #closed = false;
  #wake = (): void => {};

  constructor(private readonly session: Session) {
    this.#terminal
      .on("history", () => this.#syncHistory())
      .on("SIGINT", () => this.#interrupt())
      // Readline pauses its input when the process comes back from Ctrl-Z.
      .on("SIGCONT", () => this.#terminal.resume())
      .on("line", (line) => {
        this.#unread.push(line);
        this.#wake();
      })
      .on("close", () => {
        this.#closed = true;
        this.#wake();
      });
  }

  async run(): Promise<void> {
    try {
      for (let lines = await this.#read(); lines.length > 0; lines = await this.#read()) {
        const command = this.#pending.length === 0 && /^\s*(help|exit|quit)\s*;?\s*$/i.exec(lines.join("\n"))?.[1];
        if (!command) await this.#take(lines);
        else if (command.toLowerCase() === "help") tell(...HELP);
        else return;
      }
      tell("");
    } finally {
      this.#terminal.close();
    }
  }

  /** A typed line, or the lines of a paste. None means the end of the input. */
  async #read(): Promise<string[]> {
    if (this.#unread.length === 0 && !this.#closed) {
      this.#showPrompt();
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    for (let seen = 0; seen < this.#unread.length; await sleep(PASTE_GAP_MS)) seen = this.#unread.length;
    return this.#unread.splice(0);
  }

  async #take(lines: readonly string[]): Promise<void> {
    const isFirst = this.#pending.length === 0;
    const last = lines.at(-1)!.trim();
    this.#pending.push(...lines.map((line) => line.replace(/\\\s*$/, "")));
    const text = this.#pending.join("\n");
    // The last line of a paste may still be waiting for its Enter.
    const goesOn = last.endsWith("\\") || (lines.length > 1 && this.#terminal.line !== "");
    const isEnded = last === "" || last.endsWith(";");
    if (!isEnded && (goesOn || !isFirst || this.#isIncomplete(text))) return;

    this.#pending = [];
    this.#history.add(text);
    this.#syncHistory();
    const { signal } = (this.#running = new AbortController());
    try {
      const statements = this.session.parse(text);
      if (statements.length > 0) await this.session.run(statements, signal);
    } catch (error) {
      if (!signal.aborted && !(error instanceof SetupError)) throw error;
      tell(signal.aborted ? "Cancelled." : (error as SetupError).message);
    } finally {
      this.#running = undefined;
    }
  }

  #isIncomplete(text: string): boolean {
    try {
      this.session.parse(text);
      return LACKS_FROM.test(text);
    } catch (error) {
      return error instanceof GqlError && error.isIncomplete;
    }
  }

  /** Ctrl-C ends the running query, or else drops what has been typed. */
  #interrupt(): void {
    this.#unread = [];
    if (this.#running) return this.#running.abort();
    const isIdle = this.#pending.length === 0 && this.#terminal.line === "";
    this.#pending = [];
    this.#terminal.write(null, { ctrl: true, name: "e" });
    tell(isIdle ? "^C (Ctrl-D or exit leaves)" : "^C");
    this.#terminal.write(null, { ctrl: true, name: "u" });
    this.#showPrompt();
  }

  #showPrompt(): void {
    this.#terminal.setPrompt(this.#pending.length > 0 ? CONTINUATION : PROMPT);
    this.#terminal.prompt(true);
  }

  #syncHistory(): void {
    this.#recalled.splice(0, Infinity, ...this.#history.entries);
  }
}
