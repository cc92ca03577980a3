// `importData`. As in Google's emulator, every project starts with the export's entities, which it gets at its first
// call, and gets again after a reset. The export of a whole server is another matter: it goes back where it was.
import { Database } from "../../../data/partition.js";
import { partitionsOf } from "../../../index/directory.js";
import { projectScope } from "../../../index/catalogue.js";
import { fieldOf } from "../../../messages/replies.js";
import { decodeUtf8, toBytes } from "../../../protocol/bytes.js";
import { Call } from "../../../protocol/call.js";
import { datastoreOf, type Datastore } from "../../../protocol/datastore.js";
import { TASK_NAMESPACE } from "../../../protocol/tasks.js";
import { bytesTag } from "../../../protocol/wire.js";
import { countedEntities } from "../../../protocol/words.js";
import { getOne, withSnapshot, type Reader, type Store } from "../../../store/store.js";
import { Import } from "../../../transfer/import/import.js";
import type { Input } from "../../../transfer/import/input.js";
import { describeLeftOut } from "../../../transfer/import/report.js";
import type { Log } from "../../errors.js";
import type { Instance } from "../../instance.js";
import { localService } from "./local.js";

/** By project: how far its seeding has come. So a store on disk is seeded once, and again only after a reset. */
const SEEDED_TABLE = "#seeded";
const [BEGUN, DONE] = ["begun", "done"];
/** Stands for the projects that the export itself names. */
const OWN_PROJECTS = "";
const PROJECT = bytesTag(8);

export class Seed {
  readonly #seeding = new Map<string, Promise<void>>();

  constructor(
    private readonly instance: Instance,
    private readonly input: Input,
    private readonly path: string,
    private readonly log: Log,
  ) {}

  /** Seeds the server's own project, if it has one, and otherwise the export's. */
  async start(ownProject: string | undefined): Promise<void> {
    this.#seeding.clear();
    const project = this.input.manifest?.allProjects ? OWN_PROJECTS : (ownProject ?? OWN_PROJECTS);
    if ((await withSnapshot(this.#store, (reader) => getOne(reader, SEEDED_TABLE, project))) !== DONE) {
      return this.#seed(project);
    }
    this.log(
      `The store has had its --import-data, so ${this.path} is not read. To load it all the same, use kindred import.`,
    );
  }

  /** Makes each call wait until its project is seeded. */
  guard(datastore: Datastore): Datastore {
    if (this.input.manifest?.allProjects) return datastore;
    return datastoreOf((method) => async (request, call) => {
      const { projectId } = Database.of(call.projectId ?? decodeUtf8(fieldOf(toBytes(request), PROJECT)), "");
      await this.#ensure(projectId);
      return datastore[method](request, call);
    });
  }

  get #store(): Store {
    return this.instance.engine.indexes.store;
  }

  #ensure(project: string): Promise<void> {
    let seeding = this.#seeding.get(project);
    if (!seeding) {
      const isDue = withSnapshot(this.#store, (reader) => lacksSeed(reader, project));
      this.#seeding.set(project, (seeding = isDue.then((due) => (due ? this.#seed(project) : undefined))));
      seeding.catch(() => this.#seeding.delete(project));
    }
    return seeding;
  }

  async #seed(project: string): Promise<void> {
    const job = new Import(this.input, { project: project || undefined, withTasks: this.input.manifest?.onExit });
    await this.#store.update((batch) => batch.put(SEEDED_TABLE, project, BEGUN));
    await job.run(localService(this.instance), new Call());
    const projects = [...new Set(job.tally.databases.map((database) => database.project))];
    await this.#store.update((batch) => {
      for (const seeded of [project, ...projects]) batch.put(SEEDED_TABLE, seeded, DONE);
    });
    const into = projects.length > 0 ? ` into ${projects.join(", ")}` : "";
    this.log(
      [`Imported ${countedEntities(job.tally.entities)} from ${this.path}${into}.`, ...describeLeftOut(job)].join(" "),
    );
  }
}

/** A project that has data of its own is left alone, since nobody named it. */
async function lacksSeed(reader: Reader, project: string): Promise<boolean> {
  const state = await getOne(reader, SEEDED_TABLE, project);
  if (state !== undefined) return state === BEGUN;
  for await (const { namespaceId } of partitionsOf(reader, projectScope(project))) {
    if (namespaceId !== TASK_NAMESPACE) return false;
  }
  return true;
}
