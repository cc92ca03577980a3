// What the engine tells about a call besides its reply. It points at what the engine had at hand anyway, users' keys
// and values included, so whoever keeps any of it must copy what is harmless.
import type { Bytes } from "./bytes.js";

interface Place {
  readonly projectId: string;
  readonly databaseId: string;
  /** Absent if the call names only a database. */
  readonly namespaceId?: string;
}

export interface TouchedKey {
  readonly partition: Place & { readonly id: Bytes };
  readonly path: Bytes;
  readonly kind: string;
}

interface Column {
  readonly name: string;
  readonly descending: boolean;
}

export interface CompositeIndex {
  readonly kind: string;
  readonly ancestor: boolean;
  readonly columns: readonly Column[];
}

/** A query in normal form. */
export interface AskedQuery {
  readonly kind: string | undefined;
  readonly ancestor: Bytes | undefined;
  readonly branches: readonly (readonly {
    readonly name: string;
    readonly operator: string;
    readonly value: Bytes;
  }[])[];
  readonly explicitOrder: readonly Column[];
  readonly projection: readonly string[];
  readonly resultType: "full" | "keys" | "projection";
  readonly distinctColumns: number | undefined;
}

export interface QueryActivity {
  readonly asked: AskedQuery;
  readonly window: { readonly start: unknown; readonly offset: number; readonly limit: number };
  /** Once it is planned, what each branch scans: a composite index, a property's, or else the kind's. */
  ranges?: readonly (readonly { readonly index: CompositeIndex | Column | undefined }[])[];
  /** Once it has run. `more` says whether another row follows. */
  rows?: { readonly scanned: number; readonly skipped: number; readonly returned: number; readonly more: boolean };
}

/** What a commit changed in one kind. */
export interface KindActivity {
  readonly namespace: string;
  readonly kind: string;
  /** Entities created or deleted. */
  readonly whole: number;
  readonly updated: number;
  /** The most properties that one of them has, indexed or not. */
  readonly width: number;
  /** The entries added to or removed from each property's index, and from each declared composite one. */
  readonly byProperty: ReadonlyMap<string, number>;
  readonly byComposite: ReadonlyMap<CompositeIndex, number>;
  /** The properties that an entity has lost, or no longer indexes. */
  readonly dropped: ReadonlySet<string> | undefined;
}

/** Filled in as the call goes on, so one that fails has a part of it. */
export class Activity {
  /** Those read, written or allocated. */
  keys: readonly TouchedKey[] | undefined = undefined;
  found: number | undefined = undefined;
  /** The id of the transaction that it ran in; empty for one that lasted only as long as the call. */
  transaction: Bytes | Uint8Array | undefined = undefined;
  /** Set if it read something other than the present. */
  sees: "past" | "eventual" | undefined = undefined;
  query: QueryActivity | undefined = undefined;
  changes: readonly KindActivity[] | undefined = undefined;

  constructor(readonly place: Place) {}
}
