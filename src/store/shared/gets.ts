// Gets that share a round trip.
import type { Bytes } from "../../protocol/bytes.js";
import type { ConvoyLimits, Ticket } from "./convoy.js";

export type Values = (Bytes | undefined)[];

const MAX_TOGETHER = 64;

/** For gets of one key each. They need no budget, so many can share a statement. */
export const singleGets = (width: number): ConvoyLimits<unknown> => ({
  width,
  maxWidth: Infinity,
  share: () => 1 / MAX_TOGETHER,
});

/** Makes one `get` of the keys of all the tickets. */
export async function getTogether(
  load: readonly Ticket<readonly Bytes[], Values>[],
  get: (keys: readonly Bytes[]) => Promise<Values>,
): Promise<void> {
  const values = await get(load.flatMap(({ item }) => item));
  let next = 0;
  for (const ticket of load) ticket.resolve(values.slice(next, (next += ticket.item.length)));
}
