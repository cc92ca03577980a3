// Each library has a process of its own. In a shared one, the promise hooks that our AsyncLocalStorage turns on in
// Node 20 would slow the others, and each would collect the others' garbage.
import { fork } from "node:child_process";
import { once } from "node:events";
import { SetupError } from "../../src/protocol/status.js";
import { WrongAnswer } from "../failure.js";
import type { Figures } from "../load/runner.js";

export type LibraryName = "Kindred" | "@google-cloud/datastore" | "gstore-node";

/** One library, and how it reaches the data. The last two are for Kindred's alone. */
export interface Setup {
  readonly library: LibraryName;
  readonly hostPort: string;
  readonly gstore?: string;
  /** Has the engine run in the library's process, on this store. */
  readonly store?: string;
  readonly cache?: string;
}

export type Order =
  | ({ type: "open" } & Setup)
  | { type: "populate" }
  | { type: "prepare"; job: string; concurrency: number; serverPid: number | undefined }
  | { type: "round"; seconds: number };

export interface Answer {
  figures?: Figures;
  failure?: string;
  isSetup?: boolean;
}

export class LibraryProcess {
  readonly #child = fork(new URL("worker.ts", import.meta.url), {
    // gstore-node calls Google's client in a way that it warns of.
    execArgv: ["--no-warnings", "--import", import.meta.resolve("tsx")],
  });
  readonly #ended = once(this.#child, "exit").then((): [Answer] => [{ failure: "Its process ended." }]);

  constructor(readonly name: string) {}

  /** Takes one order at a time. Only a round gives figures. */
  async order(order: Order): Promise<Figures | undefined> {
    this.#child.send(order, () => {});
    const [answer] = await Promise.race([once(this.#child, "message") as Promise<[Answer]>, this.#ended]);
    if (answer.failure === undefined) return answer.figures;
    throw answer.isSetup ? new SetupError(answer.failure) : new WrongAnswer(`${this.name}: ${answer.failure}`);
  }

  async stop(): Promise<void> {
    this.#child.kill();
    await this.#ended;
  }
}
