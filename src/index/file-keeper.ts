import { messageOf } from "../protocol/status.js";
import { Turns } from "../store/turns.js";
import type { StoredIndex } from "./catalogue.js";
import { describeIndex, identityOf, type IndexDefinition } from "./definition.js";
import { addToIndexFile, readIndexFile } from "./file/index-file.js";
import { watchIndexFile } from "./file/watch.js";
import type { IndexManager } from "./manager.js";

/** Keeps the catalogue in step with the index file, and the file in step with the queries. */
export class IndexFileKeeper {
  readonly #turns = new Turns();
  /** Indexes that the file would not take. They are tried again once it changes. */
  readonly #refused = new Set<string>();
  #stopWatching: (() => void) | undefined;

  /** @param allBinding Whether generated entries count as hand-written, as they do in production. */
  constructor(
    private readonly path: string,
    private readonly allBinding: boolean,
    private readonly manager: IndexManager,
    private readonly log: (message: string) => void,
  ) {}

  /** Resolves when the file's indexes are ready. Throws a SetupError if the file is broken. */
  async start(): Promise<void> {
    this.#stopWatching = watchIndexFile(this.path, () => void this.#turns.take(() => this.#reload()));
    const indexes = await this.#turns.take(() => this.#load());
    await Promise.all(indexes.map((index) => this.manager.settle(index)));
  }

  /** Adds an index to the file and so to the catalogue. Gives false, and says why in the log, if it cannot. */
  async add(definition: IndexDefinition): Promise<boolean> {
    const identity = identityOf(definition);
    if (this.#refused.has(identity)) return false;
    return this.#turns.take(async () => {
      try {
        if (await addToIndexFile(this.path, definition)) this.log(`Added ${describeIndex(definition)} to ${this.path}`);
        if ((await this.#load()).some((index) => identityOf(index) === identity)) return true;
      } catch (error) {
        this.log(`${messageOf(error)} (a query needs ${describeIndex(definition)})`);
      }
      this.#refused.add(identity);
      return false;
    });
  }

  close(): Promise<void> {
    this.#stopWatching?.();
    return this.#turns.take(() => {});
  }

  async #load(): Promise<StoredIndex[]> {
    const entries = await readIndexFile(this.path);
    return this.manager.declare(
      entries.map(({ definition, generated }) => ({
        definition,
        origin: generated && !this.allBinding ? "generated" : "written",
      })),
    );
  }

  async #reload(): Promise<void> {
    this.#refused.clear();
    try {
      await this.#load();
    } catch (error) {
      this.log(`${messageOf(error)} (the indexes stay as they were)`);
    }
  }
}
