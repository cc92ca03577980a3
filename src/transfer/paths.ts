// Which files an export or an import may reach.
import { realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { quote } from "../data/names.js";
import { invalidArgument, StatusError } from "../protocol/status.js";

/** Rejects if a path may not be read or written. */
export type Guard = (path: string) => Promise<void>;

export const anywhere: Guard = () => Promise.resolve();

function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** The path with its links followed, as far as it exists. */
async function followLinks(path: string): Promise<string> {
  const parent = dirname(path);
  return realpath(path).catch(async () => (parent === path ? path : join(await followLinks(parent), basename(path))));
}

/** Admits what lies in `folder`, once links are followed. Its refusal does not tell whether the path exists. */
export function within(folder: string): Guard {
  return async (path) => {
    if (isInside(await followLinks(resolve(folder)), await followLinks(resolve(path)))) return;
    throw new StatusError("PERMISSION_DENIED", `${quote(path)} leads outside the server's --transfer-dir, ${folder}.`);
  };
}

/** Follows a path that `file` gives, relative to `folder`, which it may not leave. Windows writes such paths with `\`. */
export function followPointer(file: string, pointer: string, folder = dirname(file)): string {
  const path = join(folder, pointer.replaceAll("\\", "/"));
  if (isInside(folder, path) && !pointer.includes("\0")) return path;
  throw invalidArgument(`${file} points to ${quote(pointer)}, which is outside its folder.`);
}

/** Kindred has no access to Cloud Storage, or to anything else that a URL could name. */
export function refuseUrl(location: string, direction: "import" | "export"): void {
  if (!/^[a-z][a-z\d+.-]+:\/\//i.test(location)) return;
  const bucket = location.replace(/\/[^/]*export_metadata$/, "");
  // The command is meant for pasting, so it holds only text that a shell leaves alone.
  const url = /^gs:\/\/[\w./:-]+$/.test(bucket) ? bucket : "gs://BUCKET/PATH";
  throw invalidArgument(
    direction === "import"
      ? `Kindred reads only local files. Copy the export here with "gcloud storage cp --recursive ${url} .", and import that folder.`
      : `Kindred writes only local files. Export to a folder, and copy it with "gcloud storage cp --recursive FOLDER ${url}".`,
  );
}
