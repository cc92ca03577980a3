import { encodeQuery, type QueryParts } from "../../messages/query.js";
import { type Result, readQueryReply } from "../../messages/replies.js";
import { queryRequest } from "../../messages/requests.js";
import type { Bytes } from "../../protocol/bytes.js";
import { Call } from "../../protocol/call.js";
import type { Actor } from "../scope.js";

export interface Chunk {
  readonly results: readonly Result[];
  /** Leads to what follows. */
  readonly end: Bytes;
  /** False if nothing follows. */
  readonly hasMore: boolean;
  /** The last call that was made for it. */
  readonly call?: Call;
}

/** The results of a query, from some position on. */
export interface Source {
  /** Passes over `offset` results, and gives the next `limit`. Fewer means that there are no more. */
  next(limit: number, offset: number): Promise<Chunk>;
}

export const NOTHING: Source = { next: () => Promise.resolve({ results: [], end: "", hasMore: false }) };

/** A query that the server runs as it is. */
export class ServerSource implements Source {
  constructor(
    private readonly actor: Actor,
    private readonly parts: QueryParts,
    private cursor: Bytes,
  ) {}

  async next(limit: number, offset: number): Promise<Chunk> {
    const { session, partition, caller } = this.actor;
    let results: Result[] = [];
    for (;;) {
      const query = encodeQuery({ ...this.parts, start: this.cursor, offset, limit: limit - results.length });
      const call = new Call();
      const batch = readQueryReply(
        await session.read("runQuery", (options) => queryRequest(partition, query, options), [caller], call),
      );
      results = results.length === 0 ? batch.results : results.concat(batch.results);
      offset -= batch.skipped;
      this.cursor = batch.end || this.cursor;
      const isFull = results.length >= limit && offset <= 0;
      if (isFull || batch.more !== "unfinished") {
        return { results, end: this.cursor, hasMore: isFull && batch.more !== "none", call };
      }
    }
  }
}
