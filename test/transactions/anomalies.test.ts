// What serializability forbids. The winner is always the older transaction, so that each script fits every mode.
import { describe, it } from "vitest";
import { IS_SHARED, STORES } from "../support/db.js";
import { MODES, scripts } from "./script.js";

const settings = (...modes) => modes.flatMap((mode) => STORES.map((store) => [mode, store]));

describe.each(settings("pessimistic", "optimistic", "classic"))("%s, %s", (mode, store) => {
  const script = scripts({ ...MODES[mode], store });

  it("loses no update", () => script`
    put Account:ann balance=10
    t1: begin
    t2: begin
    t1: get Account:ann -> balance=10
    t2: get Account:ann -> balance=10
    t1: put Account:ann balance=11
    t2: put Account:ann balance=12
    t1: commit -> ok
    t2: commit -> ABORTED contention
    get Account:ann -> balance=11
  `);

  it("has no write skew", () => script`
    put Doctor:ann onCall=1
    put Doctor:bob onCall=1
    t1: begin
    t2: begin
    t1: get Doctor:bob -> onCall=1
    t2: get Doctor:ann -> onCall=1
    t1: put Doctor:ann onCall=0
    t2: put Doctor:bob onCall=0
    t1: commit -> ok
    t2: commit -> ABORTED
    get Doctor:bob -> onCall=1
  `);

  it("counts the read of a missing key", () => script`
    t1: begin
    t2: begin
    t1: get Claim:north -> missing
    t2: get Claim:south -> missing
    t1: put Claim:south by=ann
    t2: put Claim:north by=bob
    t1: commit -> ok
    t2: commit -> ABORTED
    get Claim:north -> missing
  `);

  it("aborts the loser of a race to insert, so that its client retries", () => script`
    t1: begin
    t2: begin
    t1: get Name:ann -> missing
    t2: get Name:ann -> missing
    t1: insert Name:ann user=1
    t2: insert Name:ann user=2
    t1: commit -> ok
    t2: commit -> ABORTED
  `);

  it.each([
    ["deleted", "t1: delete Account:ann"],
    ["deleted and made again", "t1: delete Account:ann \n t1: insert Account:ann balance=10"],
  ])(
    "notices an entity that was %s",
    (_, change) => script`
      put Account:ann balance=10
      t1: begin
      t2: begin
      t2: get Account:ann -> balance=10
      ${change}
      t1: commit -> ok
      t2: put Report:r total=10
      t2: commit -> ABORTED
    `,
  );

  it("has no phantom under an ancestor", () => script`
    t1: begin
    t2: begin
    t1: select * from Booking where __key__ has ancestor Room:a -> nothing
    t2: select * from Booking where __key__ has ancestor Room:a -> nothing
    t1: put Room:a/Booking:ann hour=9
    t2: put Room:a/Booking:bob hour=9
    t1: commit -> ok
    t2: commit -> ABORTED
    select __key__ from Booking -> ann
  `);

  it("has no phantom in a kindless query, even of a new kind", () => script`
    put Room:a floor=1
    t1: begin
    t2: begin
    t2: select __key__ where __key__ has ancestor Room:a -> a
    t1: put Room:a/Booking:ann hour=9
    t1: commit -> ok
    t2: delete Room:a
    t2: commit -> ABORTED
  `);

  it("has no read skew", () => script`
    put Bank:b/Account:ann balance=50
    put Bank:b/Account:bob balance=50
    t1: begin
    t1: get Bank:b/Account:cat -> missing
    t2: begin single-use
    t2: put Bank:b/Account:ann balance=0
    t2: put Bank:b/Account:bob balance=100
    t2: commit -> ok
    t1: get Bank:b/Account:ann -> balance=50
    t1: select * from Account where __key__ has ancestor Bank:b -> ann(balance=50) bob(balance=50)
    # What it read is out of date, so it may not write.
    t1: put Report:r ann=50
    t1: commit -> ABORTED
  `);

  it("commits a transaction that writes nothing, however stale", () => script`
    put Bank:b/Account:ann balance=1
    t1: begin
    t1: get Bank:b -> missing
    put Bank:b/Account:ann balance=2
    t1: get Bank:b/Account:ann -> balance=1
    t1: commit -> ok
  `);

  it("lets blind writes follow each other", () => script`
    t1: begin
    t2: begin
    t1: put Account:ann balance=1
    t2: put Account:ann balance=2
    t2: commit -> ok
    t1: commit -> ok
    get Account:ann -> balance=1
  `);

  it("leaves unrelated transactions alone", () => script`
    t1: begin
    t2: begin
    t1: select * where __key__ has ancestor Room:a -> nothing
    t2: select * where __key__ has ancestor Room:b -> nothing
    t1: put Room:a/Booking:ann hour=9
    t2: put Room:b/Booking:bob hour=9
    t2: commit -> ok
    t1: commit -> ok
  `);

  it("writes all or nothing, across groups", () => script`
    put Account:ann balance=10
    t1: begin
    t1: put Account:ann balance=0
    t1: update Account:bob balance=10
    t1: commit -> NOT_FOUND
    t2: begin
    t2: put Account:ann balance=0
    t2: rollback
    select * from Account -> ann(balance=10)
    t3: begin
    t3: put Account:ann balance=0
    t3: insert Account:bob balance=10
    t3: commit -> ok
    select * from Account -> ann(balance=0) bob(balance=10)
  `);

  it("shows a transaction's writes only after it", () => script`
    put Account:ann balance=10
    t1: begin
    t1: put Account:ann balance=99
    t1: put Account:ann/Entry:e amount=89
    t1: get Account:ann -> balance=10
    t1: select * from Entry where __key__ has ancestor Account:ann -> nothing
    get Account:ann -> balance=10
    t1: commit -> ok
    get Account:ann -> balance=99
  `);

  it.each(["", "lazily"])(
    "neither blocks nor aborts a read-only transaction, begun %s",
    (how) => script`
      put Bank:b/Account:ann balance=1
      put Account:far balance=1
      r: begin read-only ${how}
      r: get Bank:b/Account:ann -> balance=1
      r: select * from Account where __key__ has ancestor Bank:b -> ann(balance=1)
      put Bank:b/Account:ann balance=2
      put Bank:b/Account:bob balance=2
      delete Account:far
      r: get Bank:b/Account:ann -> balance=1
      r: get Bank:b/Account:bob -> missing
      r: get Account:far -> balance=1
      r: select * from Account where __key__ has ancestor Bank:b -> ann(balance=1)
      r: commit -> ok
    `,
  );

  it.each([
    ["lookup", "get Room:a"],
    ["query", "select * where __key__ has ancestor Room:a"],
  ])(
    "validates the %s that began a transaction",
    (_, read) => script`
      t1: begin
      t2: begin lazily
      t2: ${read}
      t1: put Room:a floor=1
      t1: commit -> ok
      t2: put Room:b floor=1
      t2: commit -> ABORTED
    `,
  );

  it("answers from its snapshot through an index that is newer than the transaction", () => script`
    put List:l/Task:a done=0 due=1
    put List:l/Task:b done=0 due=2
    put List:l/Task:c done=1 due=3
    t1: begin
    t1: get List:l -> missing
    delete List:l/Task:a
    put List:l/Task:b done=1 due=2
    put List:l/Task:c done=0 due=3
    put List:l/Task:d done=0 due=4
    t1: select __key__ from Task where __key__ has ancestor List:l and done = 0 order by due desc -> b a
    select __key__ from Task where __key__ has ancestor List:l and done = 0 order by due desc -> d c
    t1: put List:l open=2
    t1: commit -> ABORTED
  `);
});

describe.each(settings("pessimistic", "optimistic"))("entities and ranges: %s, %s", (mode, store) => {
  const script = scripts({ ...MODES[mode], store, allowReset: true });
  const JARS = `
    put Jar:a size=10 lid=red tags=x,y
    put Jar:b size=20 lid=red tags=y,z
    put Jar:c size=30 lid=blue tags=z
    put Jar:d size=40 lid=blue tags=z
  `;

  // prettier-ignore
  const CASES = [
    // The query, a write that it must notice, and one that it must not.
    ["* from Jar where lid = 'red'",                         "put Jar:e lid=red",          "put Jar:e lid=blue"],
    ["* from Jar where lid = 'red'",                         "put Jar:a lid=blue",         "put Pot:a lid=red"],
    ["* from Jar where lid = 'red'",                         "put Jar:a lid=red note=new", "delete Jar:c"],
    ["* from Jar where lid = 'green'",                       "put Jar:c lid=green",        "put Jar:c lid=gree"],
    ["* from Jar where size > 10 and size <= 30",            "put Jar:e size=30",          "put Jar:e size=10"],
    ["* from Jar where size >= 10 and size < 30",            "delete Jar:a",               "delete Jar:c"],
    ["* from Jar where size != 20",                          "put Jar:e size=21",          "put Jar:e size=20"],
    ["* from Jar where size in array(10, 35)",               "put Jar:e size=35",          "put Jar:e size=25"],
    ["* from Jar where size = 10 or lid = 'green'",          "put Jar:e lid=green",        "put Jar:e lid=red"],
    ["* from Jar where tags = 'x' and tags = 'y'",           "put Jar:b tags=x,y,z",       "put Jar:c tags=x,z"],
    ["* from Jar where lid = 'red' order by size desc",      "put Jar:e lid=red size=1",   "put Jar:e lid=red"],
    ["* from Jar where __key__ has ancestor Jar:a",          "put Jar:a/Jar:in",           "put Jar:aa"],
    ["* where __key__ > Jar:b",                              "put Pot:a",                  "put Cup:a"],
    ["__key__ from Jar",                                     "put Jar:e",                  "put Jar:a/Lid:l"],
    ["distinct lid from Jar",                                "put Jar:e lid=green",        "put Jar:e size=1"],
    ["count(*) from Jar where lid = 'red'",                  "put Jar:e lid=red",          "put Jar:e lid=blue"],
    ["sum(size) from Jar where lid = 'red'",                 "put Jar:a lid=red size=11",  "put Jar:c lid=blue size=1"],
    ["count_up_to(2) from Jar",                              "delete Jar:b",               "put Jar:e"],
    ["* from Jar order by size limit 2",                     "put Jar:e size=15",          "put Jar:e size=25"],
    ["* from Jar order by size limit 2",                     "put Jar:aa size=20",         "put Jar:bb size=20"],
    ["* from Jar order by size desc limit 2",                "put Jar:e size=99",          "delete Jar:a"],
    ["* from Jar order by size limit 1 offset 1",            "delete Jar:a",               "delete Jar:d"],
    ["* from Jar order by size limit 9",                     "put Jar:e size=99",          "put Jar:e lid=red"],
    ["* from Jar order by tags limit 1",                     "put Jar:d tags=a,z",         "put Jar:d tags=y,z"],
  ];

  it.each(CASES)(
    "select %s conflicts with %s, not with %s",
    (query, inside, outside) => script`
      ${JARS}
      t1: begin
      t1: select ${query}
      ${outside}
      t1: put Report:r n=1
      t1: commit -> ok

      reset
      ${JARS}
      older: begin
      t2: begin
      t2: select ${query}
      older: ${inside}
      older: commit -> ok
      t2: put Report:r n=2
      t2: commit -> ABORTED

      # No lock can help when the write falls between the snapshot and the query.
      reset
      ${JARS}
      t3: begin
      ${inside}
      t3: select ${query}
      t3: put Report:r n=3
      t3: commit -> ABORTED
    `,
  );

  it.each([
    ["an entity", "put Jar:a size=1", "size=1"],
    ["a missing key", "", "missing"],
  ])(
    "notices a write to %s between the snapshot and the lookup",
    (_, before, seen) => script`
      ${before}
      t1: begin
      put Jar:a size=2
      t1: get Jar:a -> ${seen}
      t1: put Jar:a size=3
      t1: commit -> ABORTED
    `,
  );

  it("keeps one snapshot for lookups, queries and aggregations across groups", () => script`
    put Account:ann balance=50
    put Account:bob balance=50
    r: begin read-only
    t1: begin
    put Account:ann balance=0
    put Account:cat balance=70
    r: select sum(balance), count(*) from Account -> 100 2
    t1: select sum(balance), count(*) from Account -> 100 2
    t1: get Account:cat -> missing
    t1: select * from Account order by balance -> ann(balance=50) bob(balance=50)
  `);

  it("validates the aggregation that began a transaction", () => script`
    t1: begin
    t2: begin lazily
    t2: select count(*) from Seat -> 0
    t1: put Seat:a
    t1: commit -> ok
    t2: put Seat:b
    t2: commit -> ABORTED
  `);
});

describe.each(STORES)("optimistic, %s", (store) => {
  const script = scripts({ ...MODES.optimistic, store });

  // There, no server knows what the open transactions have read.
  it.skipIf(IS_SHARED)(
    "counts a write of the same content",
    () => script`
    put Account:ann balance=10
    t1: begin
    t2: begin
    t1: get Account:ann -> balance=10
    t2: get Account:bob -> missing
    put Account:ann balance=10
    delete Account:bob
    t1: put Account:ann balance=11
    t1: commit -> ABORTED contention
    t2: put Account:bob balance=1
    t2: commit -> ok
  `,
  );

  it("lets the first to commit win, whatever its age", () => script`
    t1: begin
    t2: begin
    t1: get Account:ann -> missing
    t2: get Account:ann -> missing
    t2: put Account:ann balance=2
    t2: commit -> ok
    t1: put Account:ann balance=1
    t1: commit -> ABORTED
  `);

  it("lets an outside write through, and keeps the reader's snapshot", () => script`
    put Account:ann balance=10
    t1: begin
    t1: get Account:ann -> balance=10
    put Account:ann balance=99
    t1: get Account:ann -> balance=10
    t1: put Account:ann balance=11
    t1: commit -> ABORTED
    get Account:ann -> balance=99
  `);

  it("does not count a write that changes nothing", () => script`
    put Account:ann balance=10
    t1: begin
    t1: select * from Account -> ann(balance=10)
    t1: get Account:bob -> missing
    put Account:ann balance=10
    delete Account:bob
    t1: put Account:ann balance=11
    t1: commit -> ok
  `);
});
