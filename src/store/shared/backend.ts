// What a database has to provide to be a shared store. The protocol above it is in shared-store.ts.
//
// A back end holds one sorted map from keys to values, both of any bytes, and beside it the lanes. A lane has the time of
// the last commit made in it, and only one transaction holds it at a time.
//
// Every call must end in bounded time, even if the database is frozen. It may throw a Conflict or an Interruption, which
// are tried again. The message of any error may reach a client, so it must hold no password.
import type { Bytes } from "../../protocol/bytes.js";
import type { Range, Row, ScanOptions } from "../store.js";

/** Part of the stored format: the times given in a lane are congruent to its number, modulo this. */
export const LANES = 32;

/** Another transaction was in the way. Nothing of this one was written, or will be. */
export class Conflict extends Error {}

/** The database could not be reached, or the connection broke. Nothing of this transaction was written, or will be. */
export class Interruption extends Error {}

/** Calls may overlap. A back end whose sessions cannot take that has to queue them. */
export interface Rows {
  /** The values of `keys`, in order. It may stop after the value that takes their total past `maxBytes`. */
  get(keys: readonly Bytes[], maxBytes: number): Promise<(Bytes | undefined)[]>;
  /** As `Reader.scan`. The range is not empty, and the limit is a positive safe integer. */
  scan(range: Range, limit: number, options: ScanOptions): Promise<Row[]>;
}

/** How long a view lasts: for one `get`, for one call, or for hours. */
export type Span = "get" | "call" | "pin";

export const refuseRead = (): Promise<never> => Promise.reject(new Error("This snapshot is for one get."));

/** Asks a view for a `Moment`. */
export interface Inquiry {
  /** The claims that it will be asked about. Without any, a reader is concerned with all transactions. */
  readonly scopes: readonly (Claims | undefined)[];
  /** The database's time of day, as far as this server knows it. */
  readonly now: number;
}

/** A recent time, and the transactions that a view lacks although they may commit at or before it. */
export interface Moment {
  /** Not before any commit that was acknowledged when the view was asked for. */
  readonly time: number;
  /**
   * Resolves once those of them that conflict with `scope` have ended, so that a new view has them. It may overlook one
   * that claims no name. Gives nothing if there is none, and the view can be read on in case its `latest` is after `time`.
   */
  catchUp(scope: Claims | undefined): Promise<unknown> | undefined;
}

/** One consistent state. Its first read takes it, even a `get` of no keys, and it has all that was committed by then. */
export interface View extends Rows {
  /** The greatest time of the lanes in that state. Set by the first read. */
  readonly latest: number;
  /** Set by the first read, if there was an inquiry. */
  readonly moment: Moment | undefined;
  /** Returns at once, and never throws. Reads may still be under way. */
  close(): void;
}

/** The guards of a group, as keys and names. No list has an entry twice, and no name is both shared and excluded. */
export interface Claims {
  readonly rows: readonly Bytes[];
  readonly shares: readonly Bytes[];
  readonly excludes: readonly Bytes[];
}

export interface Changes {
  /** By key. A row without a value is deleted. */
  readonly writes: ReadonlyMap<Bytes, Bytes | undefined>;
  /** Deletes every row from this key on. It comes without writes, in a transaction that holds all lanes. */
  readonly clearFrom?: Bytes | undefined;
  /** The new time of the transaction's lane. */
  readonly time: number;
}

/** It holds its claims and a lane. It reads at least all that was committed by those who held any of them before. */
export interface Transaction extends Rows {
  readonly lane: number;
  /** Not before the time of any lane, as read once all was held. It may be the database's clock, if that is later. */
  readonly latest: number;
  /** The values of the keys to read ahead, as read once all was held. */
  readonly ahead: readonly (Bytes | undefined)[];
  /** Ends it, durably. After any error but a Conflict or an Interruption, the outcome is taken to be unknown. */
  commit(changes: Changes): Promise<void>;
  /** Ends it without a commit. Never rejects. It is not called after `commit`, which cleans up after its own failure. */
  abort(): Promise<void>;
}

export interface Backend {
  /** As `Reader.seekCost`. */
  readonly seekCost: number;
  /** How many transactions one server should have open at once. Fewer make larger groups. */
  readonly concurrency: number;
  /** The database's time of day, in microseconds. */
  clock(): Promise<number>;
  /** As `Rows.get`, outside any view: each value is at least the last that was acknowledged, and may not be durable. */
  glance(keys: readonly Bytes[], maxBytes: number): Promise<(Bytes | undefined)[]>;
  view(span: Span, inquiry?: Inquiry): View;
  /** Takes the claims and a free lane, or without claims all lanes, and then reads ahead. It holds nothing if it throws. */
  begin(claims: Claims | undefined, ahead: readonly Bytes[]): Promise<Transaction>;
  /**
   * Gives the greater of `floor` and the lanes' greatest time, once every transaction that could still commit at or before
   * it has ended, and every later one is sure to find `latest` at least that great.
   */
  settle(floor: number): Promise<number>;
  /** Called once no transaction is open. Views may be: their reads then fail. */
  close(): Promise<void>;
}
