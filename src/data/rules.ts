/** All that differs between the two modes. The engine reads this table, and never asks which mode it is in. */
export interface Rules {
  readonly name: "current" | "classic";

  // Values
  readonly vectors: boolean;
  /** Whether an empty list is indexed as a null, or not at all. */
  readonly emptyListIsNull: boolean;

  // Queries
  /** OR, IN, NOT_IN and NOT_EQUAL. */
  readonly disjunctions: boolean;
  readonly maxInequalityProperties: number;
  /** Whether sort orders that cannot matter, because the key has decided, are dropped. */
  readonly keyEndsOrder: boolean;
  /** Whether implied sort orders take the direction of the last explicit one, or ascend. */
  readonly impliedOrdersFollow: boolean;
  /** Whether `distinct_on` properties come before an unordered inequality's, or after. */
  readonly distinctLeadsOrder: boolean;
  /** Whether a query that reaches its limit says that more follows only if something does. */
  readonly looksPastLimit: boolean;
  readonly aggregations: boolean;
  readonly explain: boolean;
  /** Property masks on reads and writes, and property transforms. */
  readonly masks: boolean;

  // Writes and transactions
  readonly maxMutations: number;
  /** Whether the entity group is the unit of conflict and of strong consistency. */
  readonly entityGroups: boolean;
  readonly readTime: boolean;
  /** How long a transaction of a given age may sit idle. */
  idleLimitMs(ageMs: number): number;
  readonly contentionMessage: string;
}

const CONTENTION = "too much contention on these datastore entities. please try again.";

export const RULES: Record<Rules["name"], Rules> = {
  current: {
    name: "current",
    vectors: true,
    emptyListIsNull: false,
    disjunctions: true,
    maxInequalityProperties: 10,
    keyEndsOrder: false,
    impliedOrdersFollow: true,
    distinctLeadsOrder: true,
    looksPastLimit: true,
    aggregations: true,
    explain: true,
    masks: true,
    maxMutations: Infinity,
    entityGroups: false,
    readTime: true,
    idleLimitMs: () => 60_000,
    contentionMessage: `Aborted due to cross-transaction contention: ${CONTENTION}`,
  },
  classic: {
    name: "classic",
    vectors: false,
    emptyListIsNull: true,
    disjunctions: false,
    maxInequalityProperties: 1,
    keyEndsOrder: true,
    impliedOrdersFollow: false,
    distinctLeadsOrder: false,
    looksPastLimit: true,
    aggregations: false,
    explain: false,
    masks: false,
    maxMutations: 500,
    entityGroups: true,
    readTime: false,
    idleLimitMs: (ageMs) => Math.max(10_000, 30_000 - ageMs),
    contentionMessage: CONTENTION,
  },
};

/** What Google's Datastore emulator does in either mode, and tests written against it come to rely on. */
export const EMULATOR_QUIRKS: Partial<Rules> = { emptyListIsNull: true, looksPastLimit: false };
