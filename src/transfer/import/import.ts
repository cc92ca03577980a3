// An import: each entity of the input is moved to its destination, filtered, validated and written.
import { canonicalProperties, topLevel } from "../../data/canonical.js";
import { KeyUses, readKey, type Key } from "../../data/key.js";
import { isReserved } from "../../data/names.js";
import { Database } from "../../data/partition.js";
import { RULES } from "../../data/rules.js";
import { checkEntitySize } from "../../data/size.js";
import { joinEntity, splitEntity } from "../../data/value.js";
import { detach, type Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import { invalidArgument, messageOf, type StatusError } from "../../protocol/status.js";
import type { DatabaseName, EntityFilter, TransferService } from "../../protocol/transfer.js";
import { TASK_NAMESPACE } from "../../protocol/tasks.js";
import { faultAt, withOutcome, type Place } from "../faults.js";
import { checkUsedIds } from "../manifest.js";
import { Tally } from "../tally.js";
import { readLines } from "../text/lines.js";
import { destinationOf, type Destination } from "./destination.js";
import { checkCount, type Entry, type Input, type Source } from "./input.js";
import { isFaultOfEntity, Loader, type Listener, type Row } from "./loader.js";
import { databaseIn, Move, partitionIn } from "./move.js";

export interface ImportOptions extends Partial<DatabaseName>, Partial<EntityFilter> {
  /** Also import task queues and their tasks, which will then run. */
  readonly withTasks?: boolean | undefined;
  /** If given, an invalid entity is reported here and left out. Otherwise it ends the import. */
  readonly onInvalid?: ((fault: string) => void) | undefined;
}

const passes = (wanted: readonly string[] = [], name: string | undefined): boolean =>
  wanted.length === 0 || name === undefined || wanted.includes(name);

export class Import implements Listener {
  readonly tally = new Tally();
  /** `own` entities are of the kinds that Datastore keeps for itself, such as statistics. `elsewhere` ones are in a database that was not picked. */
  readonly leftOut = { tasks: 0, own: 0, invalid: 0, elsewhere: 0 };
  readonly #sources: readonly Source[];
  readonly #destination: Destination;
  /** For the partition of the last entity. */
  #route: { readonly partition: Bytes; readonly to: DatabaseName | undefined; readonly move: Move } | undefined;

  constructor(
    private readonly input: Input,
    private readonly options: ImportOptions,
  ) {
    this.#destination = destinationOf(options, input.manifest);
    this.#sources = input.sources.filter(({ kind, namespace }) => this.#isWanted(kind, namespace));
    this.tally.totalBytes = this.#sources.reduce((sum, { bytes }) => sum + bytes, 0);
    this.tally.totalEntities = this.#sources.reduce((sum, { declared }) => sum + (declared?.entities ?? 0), 0);
  }

  /** A failure's message says what was and was not imported. Cancelling `call` stops it. */
  async run(service: TransferService, call: Call): Promise<void> {
    const loader = new Loader(service, this);
    try {
      await this.#adoptIds(service);
      for (const source of this.#sources) {
        // After bad input, all that came before it is still written, so that the account is a simple one. And tasks,
        // which an export lists last, find their data in place.
        await this.#read(source, loader, call).finally(() => loader.flush());
      }
    } catch (error) {
      throw withOutcome(error, await loader.stop());
    }
  }

  written(rows: readonly Row[]): void {
    for (const { key } of rows) {
      this.tally.add({ project: key.partition.projectId, database: key.partition.databaseId }, key.kind, 1);
    }
  }

  refused(place: Place, error: StatusError): void {
    const fault = faultAt(place, error.message);
    if (!this.options.onInvalid) throw fault;
    this.leftOut.invalid++;
    this.options.onInvalid(fault.message);
  }

  async #adoptIds(service: TransferService): Promise<void> {
    const file = this.input.idsFile;
    for await (const lines of file === undefined ? [] : readLines({ file })) {
      for (const { place, text } of lines) {
        let used;
        try {
          used = checkUsedIds(JSON.parse(text));
        } catch (error) {
          throw faultAt(place, messageOf(error));
        }
        const to = this.#destination(used);
        if (to) await service.adoptIds({ ...used, ...to });
      }
    }
  }

  async #read(source: Source, loader: Loader, call: Call): Promise<void> {
    let found = 0;
    for await (const entries of source.read((bytes) => (this.tally.bytes += bytes))) {
      for (const entry of entries) {
        if (++found % 16 === 0 && call.isPauseDue()) await call.pause();
        let row: Row | undefined;
        try {
          row = this.#rowOf(entry);
        } catch (error) {
          if (!isFaultOfEntity(error)) throw error;
          this.refused(entry.place, error);
        }
        const wait = row && loader.add(row);
        if (wait) await wait;
      }
      call.throwIfAbandoned();
    }
    checkCount(source, found);
  }

  /** The server validates too. Doing it here first stops the import at the bad entity, with no later batch under way. */
  #rowOf(entry: Entry): Row | undefined {
    const original = splitEntity(entry.decode());
    if (original.key === undefined) throw invalidArgument("The entity has no key.");
    const partition = partitionIn(original.key);
    if (this.#route?.partition !== partition) {
      const from = databaseIn(partition);
      const to = this.#destination(from);
      this.#route = { partition, to, move: new Move(from, to ?? from) };
    }
    const { to, move } = this.#route;
    if (!to) return void this.leftOut.elsewhere++;

    const database = Database.of(to.project, to.database);
    const { key: moved, properties, ids } = move.apply(original);
    const key = readKey(moved!, database, KeyUses.lookup);
    if (!this.#admits(key)) return undefined;
    readKey(moved!, database, KeyUses.change);
    // It waits for its batch, and as a hundred parts would give the garbage collector as much work as all the rest.
    const entity = detach(joinEntity(moved, canonicalProperties(properties, topLevel(database, RULES.current))));
    checkEntitySize(entity);
    return { place: entry.place, key, entity, ids };
  }

  #admits({ kind, partition: { namespaceId } }: Key): boolean {
    if (!this.#isWanted(kind, namespaceId)) return false;
    if (isReserved(kind)) this.leftOut.own++;
    else if (namespaceId === TASK_NAMESPACE && !this.options.withTasks) this.leftOut.tasks++;
    else return true;
    return false;
  }

  #isWanted(kind: string | undefined, namespace: string | undefined): boolean {
    return passes(this.options.kinds, kind) && passes(this.options.namespaces, namespace);
  }
}
