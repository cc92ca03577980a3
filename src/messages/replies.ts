// Takes the replies of the Datastore interface apart. Keys, entities and values stay encoded.
import type { Bytes } from "../protocol/bytes.js";
import { bytesTag, varintTag, WireReader } from "../protocol/wire.js";
import { aliasOf } from "./query.js";

const FIRST = bytesTag(1);
const SECOND = bytesTag(2);
const THIRD = bytesTag(3);

/** An EntityResult. */
export interface Result {
  entity: Bytes;
  version: number;
  /** Leads to the results after this one. Empty in a lookup. */
  cursor: Bytes;
}

export interface LookupReply {
  readonly found: Result[];
  /** Keys that have to be asked for again. */
  readonly deferred: Bytes[];
}

/** Indexed by the numbers of MoreResultsType. */
const MORE_RESULTS = ["none", "unfinished", "afterLimit", "none", "afterCursor"] as const;

export interface QueryBatch {
  readonly results: Result[];
  skipped: number;
  end: Bytes;
  /** `unfinished` means that the same query has to go on from `end`. */
  more: (typeof MORE_RESULTS)[number];
}

/** The contents of every field of a message that has the given length-delimited tag. */
export function fieldsOf(message: Bytes, wanted: number): Bytes[] {
  const contents: Bytes[] = [];
  const reader = new WireReader(message);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === wanted) contents.push(reader.bytes());
    else reader.skip(tag);
  }
  return contents;
}

export function fieldOf(message: Bytes, wanted: number): Bytes {
  return fieldsOf(message, wanted).at(-1) ?? "";
}

/** The encoded Key of an Entity. */
export const keyIn = (entity: Bytes): Bytes => fieldOf(entity, FIRST);

/** The id in a reply to BeginTransaction. */
export const begunTransaction = (reply: Bytes): Bytes => fieldOf(reply, FIRST);

/** The id in the reply to a lookup or a query that asked for a new transaction. */
export const transactionOfRead = (reply: Bytes): Bytes => fieldOf(reply, bytesTag(5));

/** The keys in a reply to AllocateIds. */
export const allocatedKeys = (reply: Bytes): Bytes[] => fieldsOf(reply, FIRST);

/** For each mutation of a commit, its key if the commit completed it, and otherwise empty. */
export function committedKeys(reply: Bytes): Bytes[] {
  return fieldsOf(reply, THIRD).map((result) => fieldOf(result, THIRD));
}

function readResult(reader: WireReader): Result {
  const result: Result = { entity: "", version: 0, cursor: "" };
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === FIRST) result.entity = reader.bytes();
    else if (tag === THIRD) result.cursor = reader.bytes();
    else if (tag === varintTag(4)) result.version = reader.number();
    else reader.skip(tag);
  }
  return result;
}

/** Results come in any order. Keys that are neither found nor deferred are missing. */
export function readLookupReply(reply: Bytes): LookupReply {
  const lookup: LookupReply = { found: [], deferred: [] };
  const reader = new WireReader(reply);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === FIRST) lookup.found.push(readResult(reader.message()));
    else if (tag === THIRD) lookup.deferred.push(reader.bytes());
    else reader.skip(tag);
  }
  return lookup;
}

export function readQueryReply(reply: Bytes): QueryBatch {
  const batch: QueryBatch = { results: [], skipped: 0, end: "", more: "none" };
  const reader = new WireReader(fieldOf(reply, FIRST));
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === SECOND) batch.results.push(readResult(reader.message()));
    else if (tag === bytesTag(4)) batch.end = reader.bytes();
    else if (tag === varintTag(5)) batch.more = MORE_RESULTS[reader.varint()] ?? "none";
    else if (tag === varintTag(6)) batch.skipped = reader.varint();
    else reader.skip(tag);
  }
  return batch;
}

/** The encoded Value of each aggregation that `encodeAggregationQuery` asked for. */
export function readAggregationReply(reply: Bytes): Bytes[] {
  const entries = fieldsOf(fieldOf(fieldOf(reply, FIRST), FIRST), SECOND);
  const byAlias = new Map(entries.map((entry) => [fieldOf(entry, FIRST), fieldOf(entry, SECOND)]));
  return entries.map((_, i) => byAlias.get(aliasOf(i)) ?? "");
}
