// What a call costs, counted in operations. Prices are another matter; see trace/prices.ts.

/** The counts under App Engine's table of 2013 and under today's. Both are kept in either mode. */
export interface Operations {
  readonly classic: { readonly reads: number; readonly writes: number; readonly small: number };
  readonly current: {
    readonly reads: number;
    readonly writes: number;
    readonly deletes: number;
    readonly small: number;
  };
}

export interface Bill extends Operations {
  /** The two parts of `classic.writes`: entities that changed, and index entries added or removed. */
  readonly entityWrites: number;
  readonly indexWrites: number;
}
