// What Kindred adds to an export. It lies in a folder of its own, where Google's tools do not look.
import { invalidArgument, messageOf } from "../protocol/status.js";
import type { DatabaseName, UsedIds } from "../protocol/transfer.js";

export const OWN_FOLDER = "kindred";
export const MANIFEST_FILE = `${OWN_FOLDER}/manifest.json`;
/** One `UsedIds` a line. */
export const IDS_FILE = `${OWN_FOLDER}/ids.ndjson`;

export const MANIFEST_VERSION = 1;
const MAX_COUNTER = 2 ** 53 - 1;

export type ExportFormat = "managed" | "jsonl" | "bigquery";

/** A JSON Lines file, or an `.export_metadata` file that Google's overall metadata does not list. */
export interface Part {
  readonly path: string;
  readonly entities: number;
}

export interface Manifest {
  readonly version: typeof MANIFEST_VERSION;
  readonly format: ExportFormat;
  /** Of the snapshot, in ISO 8601. */
  readonly time: string;
  /** Whether it is of a whole server. Its entities then belong in their own projects. */
  readonly allProjects: boolean;
  /** Whether that server wrote it as it stopped. */
  readonly onExit: boolean;
  /** Those that it holds entities of. */
  readonly databases: readonly DatabaseName[];
  readonly parts: readonly Part[];
}

const namesDatabase = (json: Partial<DatabaseName> | null): boolean =>
  typeof json?.project === "string" && typeof json.database === "string";

export function parseManifest(file: string, text: string): Manifest {
  try {
    const manifest = JSON.parse(text) as Manifest;
    const { version, time, databases, parts } = manifest;
    if (version !== MANIFEST_VERSION)
      throw new Error(`its version is ${String(version)}, and this Kindred reads version 1`);
    const isPart = ({ path, entities }: Part): boolean => typeof path === "string" && Number.isInteger(entities);
    if (typeof time !== "string" || !databases.every(namesDatabase) || !parts.every(isPart))
      throw new Error("it is damaged");
    return manifest;
  } catch (error) {
    throw invalidArgument(`Cannot read ${file}: ${messageOf(error)}.`);
  }
}

/** Checks what came from a file or a request. */
export function checkUsedIds(json: unknown): UsedIds {
  const used = json as UsedIds;
  const isCount = (n: unknown): boolean => Number.isInteger(n) && (n as number) >= 0 && (n as number) <= MAX_COUNTER;
  if (namesDatabase(used) && Array.isArray(used.ids)) {
    const { project, database, scattered = 0, sequential = 0, ids } = used;
    const fits = scattered < 2 ** 51 && [scattered, sequential].every(isCount) && ids.every(isCount);
    if (fits) return { project, database, scattered, sequential, ids };
  }
  throw invalidArgument("These are not the counters and ids of a database.");
}
