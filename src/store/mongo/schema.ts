// Kindred's collections in MongoDB. This is a stored format: a change to it needs a new VERSION.
//
//   kindred_rows      { _id: key, v: value }. Sharded by ranges of keys. A key is a string of one code point for each byte,
//                     since binary data would sort by length first.
//   kindred_locks     The lanes and the queue (lanes.ts), the notices (notices.ts), the guards (guards.ts), and the
//                     version. It must stay unsharded.
//   kindred_servers   The sessions of each server (sessions.ts).
import { SetupError } from "../../protocol/status.js";
import { LANES } from "../shared/backend.js";
import { codeOf, DURABLE, type Database } from "./database.js";

export const ROWS = "kindred_rows";
export const LOCKS = "kindred_locks";
export const SERVERS = "kindred_servers";
/** The lanes' ids are their numbers. This one is next to them, so that one range has all. */
export const QUEUE = LANES;

const VERSION = 1;
const GUARD_LIFE_SECONDS = 60;
/** That of MongoDB 8.0, which can write to several collections in one command. */
const MIN_WIRE_VERSION = 25;
const NAMESPACE_EXISTS = 48;

interface Hello {
  readonly msg?: string;
  readonly setName?: string;
  readonly maxWireVersion: number;
}

/** Creates what is missing, and refuses another version. Every step may be repeated, by several servers at once. */
export async function setUp(database: Database, storeName: string): Promise<void> {
  const hello = await database.runAsAdmin<Hello>({ hello: 1 });
  const sharded = hello.msg === "isdbgrid";
  if (!sharded && !hello.setName) {
    throw new SetupError(
      `${storeName} is a standalone mongod, which has no transactions. Kindred needs a sharded cluster or a replica ` +
        "set. One member is enough: start mongod with --replSet rs0, and run rs.initiate() once.",
    );
  }
  if (hello.maxWireVersion < MIN_WIRE_VERSION) throw new SetupError(`${storeName} needs to be MongoDB 8.0 or later.`);

  const filter = { _id: "version" };
  const [stored] = await database.find<{ version: number; sharded: boolean }>({
    find: LOCKS,
    filter,
    readConcern: { level: "majority" },
  });
  if (stored && stored.version !== VERSION) {
    throw new SetupError(
      `The collections in ${storeName} have version ${stored.version}, and this Kindred reads only version ${VERSION}. ` +
        "Use the Kindred that made them, or a newer one.",
    );
  }
  // A replica set may have become a shard since.
  if (stored && (stored.sharded || !sharded)) return;

  const writeConcern = DURABLE;
  await database.run({ create: ROWS, writeConcern }).catch((error: Error) => {
    if (codeOf(error.cause) !== NAMESPACE_EXISTS) throw error;
  });
  if (sharded) await database.runAsAdmin({ shardCollection: `${database.name}.${ROWS}`, key: { _id: 1 } });
  const expiry = { name: "expiry", key: { at: 1 }, expireAfterSeconds: GUARD_LIFE_SECONDS, sparse: true };
  await database.run({ createIndexes: LOCKS, indexes: [expiry], writeConcern });
  const updates = [
    ...Array.from({ length: LANES }, (_, _id) => ({ q: { _id }, u: { $setOnInsert: { time: 0 } } })),
    { q: { _id: QUEUE }, u: { $setOnInsert: { wishes: [] } } },
    { q: filter, u: { $setOnInsert: { version: VERSION }, $set: { sharded } } },
  ];
  await database.run({ update: LOCKS, updates: updates.map((update) => ({ ...update, upsert: true })), writeConcern });
}
