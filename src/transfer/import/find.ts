// Finds the export that a path means. People give the folder that a download or an unzip made, which may lie above it.
import { readdir, readFile, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { invalidArgument } from "../../protocol/status.js";
import { checkFinished, UNFINISHED } from "../export/unfinished.js";
import { OVERALL_SUFFIX, SET_SUFFIX } from "../managed/metadata.js";
import { MANIFEST_FILE, OWN_FOLDER, parseManifest, type Manifest } from "../manifest.js";
import type { Guard } from "../paths.js";

const MAX_DEPTH = 4;
const MAX_MANIFEST_BYTES = 16 * 1024 * 1024;

export interface Found {
  readonly folder: string;
  readonly isUnfinished?: boolean;
  readonly overall?: string | undefined;
  readonly manifest?: Manifest | undefined;
  /** The metadata of sets that came without their export. */
  readonly sets?: readonly string[];
}

/** macOS adds these to an archive, with copies of the real files' names in them. */
const isLitter = (name: string): boolean =>
  name.startsWith("._") || ["__MACOSX", ".git", "node_modules"].includes(name);

export const isMetadata = (path: string): boolean => path.endsWith(OVERALL_SUFFIX) || path.endsWith(SET_SUFFIX);

/**
 * The exports nearest to `path`, which is a folder or a metadata file.
 * @param andInside If the folder is itself an export, whether to give those in its subfolders too.
 */
export async function findExports(path: string, guard: Guard, andInside = false): Promise<Found[]> {
  await guard(path);
  checkFinished(path);
  if (!(await stat(path)).isDirectory()) {
    const folder = dirname(path);
    if (path.endsWith(SET_SUFFIX)) return [{ folder, sets: [path] }];
    if (path.endsWith(OVERALL_SUFFIX)) return [{ folder, overall: path, manifest: await readManifest(folder, guard) }];
    throw invalidArgument(`${path} is neither an export's folder nor its ${OVERALL_SUFFIX} file.`);
  }

  const found: Found[] = [];
  let orphans: string[] = [];
  for (let depth = 0, folders = [path]; depth <= MAX_DEPTH && folders.length > 0; depth++) {
    const listings = await Promise.all(folders.map((folder) => list(folder, depth === 0)));
    for (const listing of listings) found.push(...(await exportsIn(listing, guard)));
    if (found.length > 0 && !(andInside && depth === 0)) return found;
    const sets = listings.flatMap(({ files }) => files.filter((file) => file.endsWith(SET_SUFFIX)));
    // A kind's folder, or the folder that holds some. Any deeper, and it is an export that lacks its last file.
    if (sets.length > 0 && depth <= 1) return [{ folder: path, sets }];
    if (orphans.length === 0) orphans = sets;
    folders = listings.flatMap(({ folders }) => folders);
  }
  if (orphans.length === 0) return found;
  throw invalidArgument(
    `${path} has no ${OVERALL_SUFFIX} file, so the export is unfinished or was not copied whole. ` +
      `To import a part of it all the same, name its folder, such as ${dirname(orphans[0]!)}`,
  );
}

interface Listing {
  readonly folder: string;
  readonly files: string[];
  /** Links to folders are not among them. */
  readonly folders: string[];
}

async function list(folder: string, mustRead: boolean): Promise<Listing> {
  const all = await readdir(folder, { withFileTypes: true }).catch((error: Error) =>
    mustRead ? Promise.reject(error) : [],
  );
  const paths = (areFolders: boolean): string[] =>
    all
      .filter((entry) => entry.isDirectory() === areFolders && !isLitter(entry.name))
      .map(({ name }) => join(folder, name))
      .sort();
  return { folder, files: paths(false), folders: paths(true) };
}

async function exportsIn({ folder, files, folders }: Listing, guard: Guard): Promise<Found[]> {
  if (folders.includes(join(folder, UNFINISHED))) return [{ folder, isUnfinished: true }];
  const manifest = folders.includes(join(folder, OWN_FOLDER)) ? await readManifest(folder, guard) : undefined;
  const overalls = files.filter((file) => file.endsWith(OVERALL_SUFFIX));
  if (overalls.length === 0) return manifest ? [{ folder, manifest }] : [];
  return overalls.map((overall) => ({ folder, overall, manifest }));
}

async function readManifest(folder: string, guard: Guard): Promise<Manifest | undefined> {
  const file = join(folder, MANIFEST_FILE);
  await guard(file);
  const stats = await stat(file).catch(() => undefined);
  if (!stats?.isFile()) return undefined;
  if (stats.size > MAX_MANIFEST_BYTES) throw invalidArgument(`${file} is longer than ${MAX_MANIFEST_BYTES} bytes.`);
  return parseManifest(file, await readFile(file, "utf8"));
}
