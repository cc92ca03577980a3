// A request to export or import, and the files that it may reach.
import { resolve } from "node:path";
import { invalidArgument, StatusError } from "../../../protocol/status.js";
import { refuseUrl, within, type Guard } from "../../../transfer/paths.js";
import { checkProject } from "../project.js";

/** Of kinds and namespaces in a filter, as in production. */
const MAX_COMBINATIONS = 100;

export interface TransferRequest {
  readonly projectId: string;
  /** Without it, every database. */
  readonly database?: string | undefined;
  readonly url: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly kinds?: readonly string[];
  readonly namespaceIds?: readonly string[];
}

export interface Location {
  readonly path: string;
  /** For each further file. */
  readonly guard: Guard;
}

/** Checks the request, and finds its path inside the server's transfer folder. */
export async function locate(
  request: TransferRequest,
  direction: "export" | "import",
  folder: string | undefined,
): Promise<Location> {
  const { projectId, kinds = [], namespaceIds = [] } = request;
  const url = request.url.replace(/^file:\/\/(?=\/)/, "");
  checkProject(projectId);
  if ((kinds.length || 1) * (namespaceIds.length || 1) > MAX_COMBINATIONS) {
    throw invalidArgument(`An entity filter may have ${MAX_COMBINATIONS} combinations of kind and namespace at most.`);
  }
  if (url === "" || url.includes("\0")) throw invalidArgument(`The request names no path to ${direction}.`);
  refuseUrl(url, direction);
  if (folder === undefined) {
    throw new StatusError(
      "FAILED_PRECONDITION",
      `Requests may ${direction} only inside a folder that the server is given. ` +
        `Start it with --transfer-dir DIR, or use kindred ${direction}.`,
    );
  }
  const [path, guard] = [resolve(folder, url), within(folder)];
  await guard(path);
  return { path, guard };
}
