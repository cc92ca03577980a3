// Encodes the requests of the Datastore interface. Keys, entities and values come already encoded.
import type { Partition } from "../data/partition.js";
import { writeTime } from "../data/time.js";
import { type Bytes, toBuffer } from "../protocol/bytes.js";
import { bytesField, bytesTag, varintField, varintTag } from "../protocol/wire.js";

const PROJECT = bytesTag(8);
const DATABASE = bytesTag(9);

const OPERATIONS = { insert: bytesTag(4), update: bytesTag(5), upsert: bytesTag(6), delete: bytesTag(7) };
const COMMIT_MODE = varintTag(5);
const TRANSACTIONAL = varintField(COMMIT_MODE, 1);

export type Operation = keyof typeof OPERATIONS;

/** Encoded TransactionOptions. */
export const TransactionOptions = {
  /** `previous` is the attempt that this one retries. */
  readWrite: (previous?: Bytes): Bytes => bytesField(bytesTag(1), previous ? bytesField(bytesTag(1), previous) : ""),
  readOnly: (time?: number): Bytes =>
    bytesField(bytesTag(2), time === undefined ? "" : bytesField(bytesTag(1), writeTime(time))),
};

/** Encoded ReadOptions. */
export const ReadOptions = {
  /** Strong where the server can give that. */
  usual: "",
  eventual: varintField(varintTag(1), 2),
  transaction: (id: Bytes): Bytes => bytesField(bytesTag(2), id),
  newTransaction: (options: Bytes): Bytes => bytesField(bytesTag(3), options),
};

/** The fields that say how a commit relates to transactions. */
export const CommitMode = {
  nonTransactional: varintField(COMMIT_MODE, 2),
  singleUse: TRANSACTIONAL + bytesField(bytesTag(10), TransactionOptions.readWrite()),
  transaction: (id: Bytes): Bytes => TRANSACTIONAL + bytesField(bytesTag(1), id),
};

/** An encoded Mutation of an Entity, or for a delete of a Key. */
export function mutation(operation: Operation, subject: Bytes): Bytes {
  return bytesField(OPERATIONS[operation], subject);
}

export function repeatedField(tag: number, elements: readonly Bytes[]): Bytes {
  let fields = "";
  for (const element of elements) fields += bytesField(tag, element);
  return fields;
}

function request({ projectId, databaseId }: Partition, fields: Bytes): Buffer {
  return toBuffer(bytesField(PROJECT, projectId) + (databaseId && bytesField(DATABASE, databaseId)) + fields);
}

const reading = (options: Bytes): Bytes => options && bytesField(bytesTag(1), options);

export function lookupRequest(partition: Partition, keys: readonly Bytes[], readOptions: Bytes): Buffer {
  return request(partition, reading(readOptions) + repeatedField(bytesTag(3), keys));
}

/** For RunQuery with a Query, and for RunAggregationQuery with an AggregationQuery. */
export function queryRequest(partition: Partition, query: Bytes, readOptions: Bytes): Buffer {
  const fields = bytesField(bytesTag(2), partition.wire) + bytesField(bytesTag(3), query);
  return request(partition, reading(readOptions) + fields);
}

export function beginRequest(partition: Partition, options: Bytes): Buffer {
  return request(partition, bytesField(bytesTag(10), options));
}

export function commitRequest(partition: Partition, mode: Bytes, mutations: readonly Bytes[]): Buffer {
  return request(partition, mode + repeatedField(bytesTag(6), mutations));
}

export function rollbackRequest(partition: Partition, transaction: Bytes): Buffer {
  return request(partition, bytesField(bytesTag(1), transaction));
}

/** For AllocateIds and ReserveIds. */
export function idsRequest(partition: Partition, keys: readonly Bytes[]): Buffer {
  return request(partition, repeatedField(bytesTag(1), keys));
}
