import { compareBytes } from "../../protocol/bytes.js";
import { invalidArgument } from "../../protocol/status.js";

const TOKEN_PREFIX = "after-";

interface ListRequest {
  readonly filter: string;
  readonly pageSize: number;
  readonly pageToken: string;
}

/** Sorts by `keyOf`, which gives ASCII. A token holds the last key, so it stays good while items come and go. */
export function pageOf<Item>(
  items: readonly Item[],
  keyOf: (item: Item) => string,
  { filter, pageSize, pageToken }: ListRequest,
): [page: Item[], nextPageToken: string] {
  if (filter.trim() !== "") throw invalidArgument("A filter is not supported. Leave it out, and filter the results.");
  if (pageSize < 0) throw invalidArgument("The page size must not be negative.");
  if (pageToken !== "" && !pageToken.startsWith(TOKEN_PREFIX)) throw invalidArgument("The page token is not valid.");
  const after = pageToken.slice(TOKEN_PREFIX.length);
  const rest = items.filter((item) => keyOf(item) > after).sort((a, b) => compareBytes(keyOf(a), keyOf(b)));
  const page = rest.slice(0, pageSize || undefined);
  return [page, page.length < rest.length ? TOKEN_PREFIX + keyOf(page.at(-1)!) : ""];
}
