// The processes and folders that the benchmark makes. None outlives it, however it ends.
import { spawn, type SpawnOptions } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { messageOf, SetupError } from "../../src/protocol/status.js";

const GRACE_MS = 5000;
const KEPT_OUTPUT = 2000;

const leftovers = new Set<() => void>();
// Newest first, so that a process ends before its folder goes.
process.on("exit", () => [...leftovers].reverse().forEach((remove) => remove()));

/** Gives a function that runs `remove`. If nobody calls it, the end of the process does. */
function untilExit(remove: () => void): () => void {
  leftovers.add(remove);
  return () => {
    if (leftovers.delete(remove)) remove();
  };
}

export function scratchFolder(parent: string): { path: string; remove: () => void } {
  let path: string;
  try {
    path = mkdtempSync(join(resolve(parent), "kindred-bench-"));
  } catch (error) {
    throw new SetupError(`Cannot make a folder in ${parent} (${messageOf(error)}). Give another --dir.`);
  }
  return { path, remove: untilExit(() => rmSync(path, { recursive: true, force: true, maxRetries: 3 })) };
}

/** A program in a process group of its own, so that whatever it starts can be stopped with it. */
export class Child {
  /** Resolves with a sentence on how the program ended, and what it printed last. */
  readonly ended: Promise<string>;
  readonly #process;
  readonly #kill = untilExit(() => this.#signal("SIGKILL"));
  #output = "";

  constructor(program: string, args: readonly string[], options: SpawnOptions = {}) {
    this.#process = spawn(program, args, { ...options, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    for (const stream of [this.#process.stdout, this.#process.stderr]) {
      stream
        .setEncoding("utf8")
        .on("data", (text: string) => (this.#output = (this.#output + text).slice(-KEPT_OUTPUT)));
    }
    this.ended = new Promise((resolve) => {
      this.#process.on("error", (error) => resolve(error.message));
      this.#process.on("close", (status, signal) =>
        resolve(`It ended with ${signal ?? status}. ${this.#output}`.trim()),
      );
    });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  /** Resolves once the program has printed a match. */
  printed(pattern: RegExp): Promise<RegExpExecArray> {
    return new Promise((resolve) => {
      const look = (): void => {
        const match = pattern.exec(this.#output);
        if (!match) return;
        this.#process.stdout.off("data", look);
        resolve(match);
      };
      this.#process.stdout.on("data", look);
    });
  }

  async stop(): Promise<void> {
    this.#signal("SIGTERM");
    const impatience = setTimeout(this.#kill, GRACE_MS);
    await this.ended;
    clearTimeout(impatience);
    this.#kill();
  }

  #signal(signal: NodeJS.Signals): void {
    try {
      if (this.pid !== undefined) process.kill(-this.pid, signal);
    } catch {
      // The group is gone already.
    }
  }
}
