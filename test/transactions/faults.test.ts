import { describe, expect, it } from "vitest";
import { key, openDb } from "../support/db.js";
import { scripts } from "./script.js";

const script = scripts({});

it.each([
  ["abort", "ABORTED"],
  ["timeout", "DEADLINE_EXCEEDED"],
])(
  "%s hits the next commits, which write nothing and free their locks",
  (effect, status) => script`
    fault effect=${effect} count=2
    t1: begin
    t1: get Jar:a -> missing
    t1: put Jar:a by=t1
    t1: commit -> ${status} Injected fault
    put Jar:a by=w -> ${status}
    insert Jar:a by=w -> ok
    t1: commit -> INVALID_ARGUMENT expired
    t1: rollback -> ok
  `,
);

it("errorAfterCommit writes, and then reports an error", () => script`
  fault effect=errorAfterCommit
  t1: begin
  t1: insert Jar:a by=t1
  t1: commit -> UNAVAILABLE
  t1: rollback -> ok
  get Jar:a -> by=t1
  insert Jar:a by=t1 -> ALREADY_EXISTS
`);

it("an aborted read aborts its transaction", () => script`
  t1: begin
  t1: get Jar:a
  fault effect=abort method=lookup
  t1: get Jar:b -> ABORTED
  put Jar:a by=w -> ok
  t1: put Jar:b by=t1
  t1: commit -> ABORTED
`);

it("a read that times out can be tried again in its transaction", () => script`
  t1: begin
  fault effect=timeout method=runQuery
  t1: get Jar:a -> missing
  t1: select * from Jar -> DEADLINE_EXCEEDED
  t1: select * from Jar -> nothing
  t1: put Jar:a by=t1
  t1: commit -> ok
`);

it.each([
  ["beginTransaction", "t1: begin"],
  ["runAggregationQuery", "select count(*) from Jar"],
  ["rollback", "t0: rollback"],
])(
  "a fault can hit %s",
  (method, call) => script`
    t0: begin
    fault effect=timeout method=${method}
    put Jar:a -> ok
    ${call} -> DEADLINE_EXCEEDED
    ${call}
  `,
);

it("a fault can be kept to a kind or a project", () => script`
  fault effect=abort kind=Lid
  fault effect=abort project=other
  put Jar:a -> ok
  put Lid:l/Jar:a -> ok
  delete Jar:a/Lid:l -> ABORTED
  put Lid:l -> ok
  fault effect=timeout project=demo
  put Lid:l -> DEADLINE_EXCEEDED
`);

it("faults hit in the order given", () => script`
  fault effect=timeout
  fault effect=abort
  put Jar:a -> DEADLINE_EXCEEDED
  put Jar:a -> ABORTED
  put Jar:a -> ok
`);

it.each(["clearFaults", "reset"])("%s removes faults", async (method) => {
  const db = await openDb();
  await db.server.injectFault({ effect: "abort", count: 9 });
  await db.server[method]();
  await db.put(key("Jar", "a"));
  expect(await db.get(key("Jar", "a"))).toEqual({});
});

describe("refusals", () => {
  it("a store on disk takes no faults", () => scripts({ store: "disk" })`
    fault effect=abort -> FAILED_PRECONDITION --store memory
    put Jar:a -> ok
  `);

  it.each([
    ["effect=explode", "effect"],
    ["count=1", "effect"],
    ["effect=abort method=put", "method"],
    ["effect=errorAfterCommit method=lookup", "commit"],
    ["effect=abort count=0", "count"],
    ["effect=abort kind=7", "kind"],
    ["effect=abort times=2", "times"],
  ])(
    "%s",
    (fault, fragment) => script`
      fault ${fault} -> INVALID_ARGUMENT ${fragment}
      put Jar:a -> ok
    `,
  );
});
