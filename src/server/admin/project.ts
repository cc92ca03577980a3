import { quote } from "../../data/names.js";
import { Database } from "../../data/partition.js";
import type { IndexManager, IndexStatus } from "../../index/manager.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";

/** Gives the id back if it is valid. */
export function checkProject(projectId: string): string {
  return Database.of(projectId, "").projectId;
}

/** With `own`, an automatic index is found too. */
export async function findIndex(
  indexes: IndexManager,
  projectId: string,
  id: string,
  own = false,
): Promise<IndexStatus> {
  checkProject(projectId);
  if (id === "") throw invalidArgument("The request has no index id.");
  const index = (await indexes.list(projectId, own)).find((index) => index.id === id);
  if (!index) throw new StatusError("NOT_FOUND", `Index ${quote(id)} does not exist in project "${projectId}".`);
  return index;
}
