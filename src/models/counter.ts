// A counter that many can raise at once. Each addition goes to one of several entities, chosen at random, and a read sums
// them. One more entity records how many shards there may be, so the number can be changed at any time.
import { invalidArgument, StatusError } from "../protocol/status.js";
import { digestOf } from "./bytes.js";
import { checkSettings, misuse } from "./errors.js";
import { describe, Key, pathOf } from "./key.js";
import { model } from "./model.js";
import { operation } from "./operation.js";
import { p } from "./schema/p.js";
import { atomically, inTransaction, transaction } from "./transaction.js";

const MAX_SHARDS = 1000;

/** What is counted: a name, or the entity that the count is about. */
export type Subject = string | Key;

export interface Counter {
  /** Inside a transaction, it commits or vanishes with that. */
  add(subject: Subject, amount?: number): Promise<void>;
  /** 0 if nothing has been added. One lookup, which a cache may answer. */
  get(subject: Subject): Promise<number>;
  delete(subject: Subject): Promise<void>;
}

/** Declares counters that are stored as the given kind. More `shards` take more additions at once, and cost more to read. */
export function counter(kind: string, options: { shards?: number } = {}): Counter {
  checkSettings(`The options of the counter ${kind}`, options, ["shards"]);
  const { shards = 10 } = options;
  if (!Number.isInteger(shards) || shards < 1 || shards > MAX_SHARDS) {
    throw misuse(`A counter has from 1 to ${MAX_SHARDS} shards, not ${describe(shards)}.`);
  }
  const Shard = model(kind, { id: "name" }, { count: p.int64() });
  const Extent = model(kind, { id: "name" }, { shards: p.int() });

  const shardId = (subject: Subject, index: number): string => index + nameOf(subject);
  const extentId = (subject: Subject): string => `shards${nameOf(subject)}`;

  async function read(subject: Subject): Promise<{ id: string; count: bigint }[]> {
    const range = (from: number, to: number): ReturnType<typeof Shard.getMany> =>
      Shard.getMany(Array.from({ length: to - from }, (_, i) => shardId(subject, from + i)));
    const [extent, first] = await Promise.all([Extent.get(extentId(subject)), range(0, shards)]);
    return [...first, ...(await range(shards, extent?.shards ?? 0))].filter((shard) => shard !== null);
  }

  async function addTo(subject: Subject, index: number, amount: bigint): Promise<void> {
    const id = shardId(subject, index);
    if (!(await Shard.get(id))) {
      const extent = await Extent.get(extentId(subject));
      if (index >= (extent?.shards ?? 0)) await Extent.put({ id: extentId(subject), shards });
      await Shard.getOrInsert(id, { count: 0n });
    }
    await Shard.update(id, ({ count }) => ({ count: count + amount }));
  }

  return {
    add: (subject, amount = 1) =>
      operation((actor) => {
        if (!Number.isSafeInteger(amount))
          throw invalidArgument(`A counter takes whole numbers, not ${describe(amount)}.`);
        for (const observer of actor.observers) observer.addsToCounter?.(kind);
        const index = Math.floor(Math.random() * shards);
        const work = (): Promise<void> => addTo(subject, index, BigInt(amount));
        if (inTransaction()) return transaction(work);
        // Additions of one process take turns at a shard. In a race, all but one would lose and start again.
        const { session, partition } = actor;
        const shard = `${partition.namespaceId}/${kind}/${shardId(subject, index)}`;
        return session.pending.track(session.connection.shards.join(shard, undefined, () => atomically(actor, work)));
      }),

    async get(subject) {
      const total = (await read(subject)).reduce((sum, { count }) => sum + count, 0n);
      if (Number.isSafeInteger(Number(total))) return Number(total);
      throw new StatusError("FAILED_PRECONDITION", `The count is ${total}, which a number cannot hold exactly.`);
    },

    delete: (subject) =>
      transaction(async () => Shard.deleteMany([...(await read(subject)).map(({ id }) => id), extentId(subject)])),
  };
}

/** What follows a shard's number in its name. It is stored, so its form is frozen. */
function nameOf(subject: Subject): string {
  if (typeof subject === "string") return `:${subject}`;
  if (!(subject instanceof Key)) throw invalidArgument(`A counter counts a name or a key, not ${describe(subject)}.`);
  return `#${digestOf(pathOf(subject))}`;
}
