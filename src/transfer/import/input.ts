// What an import reads, whatever the format.
import { stat } from "node:fs/promises";
import type { Bytes } from "../../protocol/bytes.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import { countedEntities } from "../../protocol/words.js";
import type { Place } from "../faults.js";
import type { Manifest } from "../manifest.js";
import type { Guard } from "../paths.js";

/** One entity as a file has it. */
export interface Entry {
  readonly place: Place;
  /** Gives the encoded Entity, or throws a StatusError that need not name the place. */
  decode(): Bytes;
}

/** Entries come in runs, so that there is one `await` for many. Damage throws where it is, after the entries before it. */
export type Entries = AsyncIterable<Iterable<Entry>>;

/** A file, or the shards of one set. */
export interface Source {
  /** 0 if it is not known. */
  readonly bytes: number;
  /** Set if it holds nothing but this kind, or this namespace. */
  readonly kind?: string | undefined;
  readonly namespace?: string | undefined;
  /** How many entities the export says that it holds. */
  readonly declared?: { readonly entities: number; readonly file: string } | undefined;
  read(onRead: (bytes: number) => void): Entries;
}

export interface Input {
  readonly sources: readonly Source[];
  /** Only Kindred's own exports have these. */
  readonly manifest?: Manifest | undefined;
  readonly idsFile?: string | undefined;
}

/** Checks a file that an export's `lister` says is there. Gives its size. */
export async function sizeOfListed(file: string, lister: string, guard: Guard): Promise<number> {
  await guard(file);
  const stats = await stat(file).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
  });
  if (stats?.isFile()) return stats.size;
  throw new StatusError("NOT_FOUND", `${file} is missing, though ${lister} lists it. Copy the whole export again.`);
}

/** A file that was cut between two entities shows no damage, but falls short of its count. */
export function checkCount({ declared }: Source, found: number): void {
  if (declared === undefined || found >= declared.entities) return;
  const { file, entities } = declared;
  throw invalidArgument(`${file} should hold ${countedEntities(entities)}, but has ${found}. The export is cut short.`);
}
