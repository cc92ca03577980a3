import { MongoClient, type ClientBulkWriteModel } from "mongodb";
import { toBuffer, toBytes, type Bytes } from "../../src/protocol/bytes.js";
import { ROWS } from "../../src/store/mongo/schema.js";
import type { Bare } from "./bare.js";

interface Stored {
  _id: Bytes;
  v: Buffer;
}

/** One command for each read, and for a write one transaction of one command. The collection lies as Kindred's would. */
export async function openBareMongo(url: string): Promise<Bare> {
  const client = new MongoClient(url, { promoteBuffers: true });
  const rows = client.db().collection<Stored>(ROWS);
  const { namespace } = rows;
  await client.db("admin").command({ shardCollection: namespace, key: { _id: 1 } });
  const session = client.startSession({ causalConsistency: false });
  return {
    async get(keys) {
      const filter = { _id: keys.length === 1 ? keys[0]! : { $in: keys } };
      return (await rows.find(filter, { batchSize: keys.length + 1 }).toArray()).map(({ v }) => toBytes(v));
    },
    async scan({ from, to }, limit, reverse) {
      const options = { sort: { _id: reverse ? -1 : 1 }, limit, batchSize: limit + 1 } as const;
      const found = await rows.find({ _id: { $gte: from, $lt: to } }, options).toArray();
      return found.map(({ _id, v }) => ({ key: _id, value: toBytes(v) }));
    },
    async write(writes) {
      const models: ClientBulkWriteModel<Record<string, Stored>>[] = [];
      const deleted: Bytes[] = [];
      for (const [_id, value] of writes) {
        if (value === undefined) deleted.push(_id);
        else
          models.push({
            namespace,
            name: "replaceOne",
            filter: { _id },
            replacement: { v: toBuffer(value) },
            upsert: true,
          });
      }
      if (deleted.length > 0) models.push({ namespace, name: "deleteMany", filter: { _id: { $in: deleted } } });
      session.startTransaction({ writeConcern: { w: "majority", journal: true } });
      await client.bulkWrite<Record<string, Stored>>(models, { session, ordered: false });
      await session.commitTransaction();
    },
    close: () => client.close(),
  };
}
