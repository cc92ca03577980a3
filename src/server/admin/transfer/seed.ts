// `importData`. As in Google's emulator, every project starts with the export's entities, which it gets at its first
// call, and gets again after a reset. What a server exported on exit is another matter: it goes back where it was.
import { resolve } from "node:path";
import { Database } from "../../../data/partition.js";
import { fieldOf } from "../../../messages/replies.js";
import { decodeUtf8, encodeUtf8, toBytes } from "../../../protocol/bytes.js";
import { Call } from "../../../protocol/call.js";
import { DATASTORE_METHODS, type Datastore } from "../../../protocol/datastore.js";
import { bytesTag } from "../../../protocol/wire.js";
import { countedEntities } from "../../../protocol/words.js";
import { getOne, withSnapshot } from "../../../store/store.js";
import { projectsIn } from "../../../transfer/import/destination.js";
import { Import } from "../../../transfer/import/import.js";
import type { Input } from "../../../transfer/import/input.js";
import { describeLeftOut } from "../../../transfer/import/report.js";
import type { Log } from "../../errors.js";
import type { Instance } from "../../instance.js";
import { localService } from "./local.js";

/** By project: the path that it was seeded from. So a store on disk is not overwritten at each start, but after a reset. */
const SEEDED_TABLE = "#seeded";
/** Stands for the projects that the export itself names. */
const OWN_PROJECTS = "";
const PROJECT = bytesTag(8);

export class Seed {
  readonly #seeding = new Map<string, Promise<void>>();
  /** Whether its entities stay in their projects, and no others get them. */
  readonly #isRestore: boolean;
  readonly #origin: string;

  constructor(
    private readonly instance: Instance,
    private readonly input: Input,
    private readonly path: string,
    private readonly log: Log,
  ) {
    this.#isRestore = input.manifest?.onExit === true || projectsIn(input.manifest).length > 1;
    this.#origin = encodeUtf8(resolve(path));
  }

  /** Seeds the server's own project, if it has one, and otherwise the export's. */
  start(project: string | undefined): Promise<void> {
    this.#seeding.clear();
    return this.#ensure(this.#isRestore ? OWN_PROJECTS : (project ?? OWN_PROJECTS));
  }

  /** Makes each call wait until its project is seeded. */
  guard(datastore: Datastore): Datastore {
    if (this.#isRestore) return datastore;
    const guarded = {} as Datastore;
    for (const method of DATASTORE_METHODS) {
      guarded[method] = async (request, call) => {
        const { projectId } = Database.of(call.projectId ?? decodeUtf8(fieldOf(toBytes(request), PROJECT)), "");
        await this.#ensure(projectId);
        return datastore[method](request, call);
      };
    }
    return guarded;
  }

  #ensure(project: string): Promise<void> {
    let seeding = this.#seeding.get(project);
    if (!seeding) {
      this.#seeding.set(project, (seeding = this.#seed(project)));
      seeding.catch(() => this.#seeding.delete(project));
    }
    return seeding;
  }

  async #seed(project: string): Promise<void> {
    const { store } = this.instance.engine.indexes;
    if ((await withSnapshot(store, (reader) => getOne(reader, SEEDED_TABLE, project))) === this.#origin) return;
    const job = new Import(this.input, { project: project || undefined, withTasks: this.input.manifest?.onExit });
    await job.run(localService(this.instance), new Call());
    const projects = [...new Set(job.tally.databases.map((database) => database.project))];
    await store.update((batch) => {
      for (const seeded of [project, ...projects]) batch.put(SEEDED_TABLE, seeded, this.#origin);
    });
    const into = projects.length > 0 ? ` into ${projects.join(", ")}` : "";
    this.log(
      [`Imported ${countedEntities(job.tally.entities)} from ${this.path}${into}.`, ...describeLeftOut(job)].join(" "),
    );
  }
}
