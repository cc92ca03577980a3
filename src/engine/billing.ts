// What a call costs, under App Engine's price table of 2013 and under today's. Both are counted in either mode.
import type { Bill } from "../protocol/bill.js";
import type { Call } from "../protocol/call.js";
import type { Query } from "../query/query.js";

/** The reply header that carries a call's bill. */
const BILLING_HEADER = "kindred-billing";
const INDEX_ROWS_PER_READ = 1000;

/** Sends it as a structured-field list: `classic;reads=2;writes=0;small=0, current;reads=1;writes=0;deletes=0;small=0`. */
export function charge(call: Call, bill: Bill): void {
  const { classic, current } = (call.bill = bill);
  call.replyMetadata = {
    [BILLING_HEADER]:
      `classic;reads=${classic.reads};writes=${classic.writes};small=${classic.small}, ` +
      `current;reads=${current.reads};writes=${current.writes};deletes=${current.deletes};small=${current.small}`,
  };
}

function readingBill(classicReads: number, classicSmall: number, reads: number, small: number): Bill {
  return {
    classic: { reads: classicReads, writes: 0, small: classicSmall },
    current: { reads, writes: 0, deletes: 0, small },
    entityWrites: 0,
    indexWrites: 0,
  };
}

export function lookupBill(keys: number): Bill {
  return readingBill(keys, 0, keys, 0);
}

export function allocationBill(ids: number): Bill {
  return readingBill(0, ids, 0, ids);
}

export interface Writes {
  readonly puts: number;
  readonly deletes: number;
  readonly transformed: number;
  /** How many entities really changed, and the index entries that this took. */
  readonly changed: number;
  readonly indexUpdates: number;
}

export function commitBill({ puts, deletes, transformed, changed, indexUpdates }: Writes): Bill {
  return {
    classic: { reads: 0, writes: changed + indexUpdates, small: 0 },
    current: { reads: transformed, writes: puts, deletes, small: 0 },
    entityWrites: changed,
    indexWrites: indexUpdates,
  };
}

/** A query's bill, with the parts that today's is made of. */
export interface QueryBill {
  readonly total: Bill;
  readonly entities: number;
  readonly indexRows: number;
  readonly minimum: number;
}

/** `rows` were returned or skipped. A batch that continues one which the server cut short is not a new query. */
export function queryBill(query: Query, rows: number, indexRowsScanned: number, continuing: boolean): QueryBill {
  const base = continuing ? 0 : 1;
  const isSmall = query.resultType !== "full" && query.distinctColumns === undefined;
  const ranges = query.branches.flat().filter(({ operator }) => operator !== "=");
  const indexRows = ranges.some(({ name }) => name !== ranges[0]!.name) ? indexRowsScanned : 0;
  const [entities, small] = isSmall ? [0, rows] : [rows, 0];
  const reads = entities + Math.ceil(indexRows / INDEX_ROWS_PER_READ);
  const minimum = isSmall || reads === 0 ? base : 0;
  return { total: readingBill(base + entities, small, reads + minimum, small), entities, indexRows, minimum };
}

/** App Engine had no aggregations. Its `count()` was billed as a keys-only query. */
export function aggregationBill(rows: number): QueryBill {
  const minimum = Number(rows === 0);
  const reads = Math.ceil(rows / INDEX_ROWS_PER_READ) + minimum;
  return { total: readingBill(1, rows, reads, 0), entities: 0, indexRows: rows, minimum };
}
