// Writes a managed export. Google's format holds one database, so its overall metadata lists only the first. Further
// databases and task queues are sets of the same form in Kindred's own folder, which only the manifest lists.
import { describePath } from "../../data/path.js";
import { readCanonicalKey } from "../../data/index-value.js";
import { protoOf } from "../../legacy/transcoder.js";
import { keyIn } from "../../messages/replies.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import { StatusError } from "../../protocol/status.js";
import type { EntitiesPage } from "../../protocol/transfer.js";
import { TASK_NAMESPACE } from "../../protocol/tasks.js";
import type { Draft, DraftFile } from "../export/draft.js";
import { convertEach, type Writer } from "../export/writer.js";
import { OWN_FOLDER, type Part } from "../manifest.js";
import { LogWriter, MAX_RECORD_BYTES } from "./log.js";
import { overallFileOf, overallMetadata, SET_SUFFIX, setMetadata, type EntitySet } from "./metadata.js";

const SHARD_BYTES = 128 * 1024 * 1024;
/** A kind or namespace that is safe in a file's name everywhere. */
const PLAIN_NAME = /^[\w.-]{0,79}[\w-]$/;

interface SetInMaking extends EntitySet {
  readonly folder: string;
  readonly isListed: boolean;
  entities: number;
  bytes: number;
  readonly shards: string[];
}

export class ManagedWriter implements Writer {
  readonly #sets = new Map<string, SetInMaking>();
  /** In lower case, since a file system may not tell `Task` from `task`. */
  readonly #folders = new Set<string>();
  #firstDatabase: string | undefined;
  #shard: { readonly set: SetInMaking; readonly file: DraftFile; readonly log: LogWriter } | undefined;

  /** @param byNamespace Whether each namespace is a set of its own. Each kind is, if the pages name their kinds. */
  constructor(
    private readonly draft: Draft,
    private readonly byNamespace: boolean,
    private readonly call: Call,
  ) {}

  async write(page: EntitiesPage): Promise<void> {
    const set = this.#setOf(page);
    if (this.#shard?.set !== set || this.#shard.log.size >= SHARD_BYTES) {
      await this.#shard?.file.close();
      const name = `output-${set.shards.length}`;
      set.shards.push(name);
      this.#shard = { set, file: await this.draft.create(`${set.folder}/${name}`), log: new LogWriter() };
    }
    const framed = this.#shard.log.frame(await convertEach(page.entities, recordOf, this.call));
    await this.#shard.file.append(framed);
    set.entities += page.entities.length;
    set.bytes += framed.length;
  }

  async finish(time: number): Promise<Part[]> {
    await this.#shard?.file.close();
    const sets = [...this.#sets.values()];
    const end = Math.max(Date.now() * 1000, time);
    for (const { path, kind, shards } of sets) await this.draft.write(path, setMetadata(kind, shards, time, end));
    await this.draft.write(overallFileOf(this.draft.folder), overallMetadata(sets.filter(({ isListed }) => isListed)));
    return sets
      .filter(({ isListed }) => !isListed)
      .sort((a, b) => Number(a.namespace === TASK_NAMESPACE) - Number(b.namespace === TASK_NAMESPACE))
      .map(({ path, entities }) => ({ path, entities }));
  }

  #setOf(page: EntitiesPage): SetInMaking {
    const database = `${page.project}/${page.database}`;
    const isTasks = page.namespace === TASK_NAMESPACE;
    const [namespace, kind] = [this.byNamespace || isTasks ? page.namespace : undefined, page.kind];
    const id = JSON.stringify([database, namespace, kind]);
    let set = this.#sets.get(id);
    if (!set) {
      const isListed = !isTasks && (this.#firstDatabase ??= database) === database;
      const [folder, name] = isListed
        ? this.#namesOf(namespace, kind)
        : [`${OWN_FOLDER}/set-${this.#sets.size}`, "set"];
      const path = `${folder}/${name}${SET_SUFFIX}`;
      this.#sets.set(id, (set = { namespace, kind, folder, path, isListed, entities: 0, bytes: 0, shards: [] }));
    }
    return set;
  }

  /** A set's folder and its metadata's name: as Google has them, and numbered where a name would be awkward. */
  #namesOf(namespace: string | undefined, kind: string | undefined): [folder: string, name: string] {
    const outer =
      namespace === undefined ? "all_namespaces" : namespace ? `namespace_${namespace}` : "default_namespace";
    const inner = kind === undefined ? "all_kinds" : `kind_${kind}`;
    const folder = `${outer}/${inner}`;
    if (PLAIN_NAME.test(outer) && PLAIN_NAME.test(inner) && !this.#folders.has(folder.toLowerCase())) {
      this.#folders.add(folder.toLowerCase());
      return [folder, `${outer}_${inner}`];
    }
    return [`export${this.#sets.size}`, `export${this.#sets.size}`];
  }
}

function recordOf(entity: Bytes): Bytes {
  const record = protoOf(entity, {});
  if (record.length <= MAX_RECORD_BYTES) return record;
  throw new StatusError(
    "FAILED_PRECONDITION",
    `${describePath(readCanonicalKey(keyIn(entity)).path)} takes ${record.length} bytes in Google's format, ` +
      "which repeats a list's name for each element. Use kindred export --format jsonl.",
  );
}
