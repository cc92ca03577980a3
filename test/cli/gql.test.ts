import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { History } from "../../src/cli/gql/history.js";
import { seed } from "../admin/support.js";
import { selfSigned } from "../support/certificate.js";
import { connect, embedded, from, key, openDb, range, unindexed, upsert } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { expectRefusal, freePort, sandbox } from "./support.js";

async function open(options = {}) {
  const db = await openDb(options);
  const box = sandbox({ DATASTORE_EMULATOR_HOST: db.hostPort });
  function pipe(input, ...flags) {
    const { child, exited } = box.launch("gql", ...flags);
    child.stdin.end(input);
    return exited;
  }
  /** The lines of a run that has to succeed. */
  async function lines(...args) {
    const { status, stdout, stderr } = await box.run("gql", ...args);
    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
    return stdout.trimEnd().split("\n");
  }
  return { db, ...box, pipe, lines, json: async (...args) => JSON.parse((await lines("--json", ...args)).join("\n")) };
}

const EVERY_TYPE = {
  big: 2n ** 63n - 1n,
  blob: { blobValue: "AP8=" },
  double: { doubleValue: 4 },
  flag: true,
  inner: embedded({ "a b": [1, null] }),
  nan: NaN,
  place: { geoPointValue: { latitude: 1.5, longitude: -2 } },
  ref: { ...key("List", "it's", "Task", 5), partitionId: { projectId: "demo", namespaceId: "n" } },
  text: "a\x1b[2J\n\x9b\u202e\\",
  time: { timestampValue: "1969-12-31T23:59:59.000001Z" },
  zero: { doubleValue: -0 },
};

describe("the table", () => {
  test("tells null, missing and the text null apart, and aligns wide characters", async () => {
    const { db, lines } = await open();
    await db.seed("T", { a: { v: null, w: 1 }, b: { w: 2 }, c: { v: "null", w: 3 }, d: { v: "東京e\u0301👩‍💻", w: 4 } });
    expect(await lines("SELECT * FROM T")).toEqual([
      "__key__      v          w",
      "-----------  ---------  -",
      "KEY(T, 'a')  NULL       1",
      "KEY(T, 'b')             2",
      "KEY(T, 'c')  'null'     3",
      "KEY(T, 'd')  '東京e\u0301👩‍💻'  4",
      "(4 rows)",
    ]);
  });

  test("shows every type exactly, and no control character", async () => {
    const { db, lines } = await open();
    await db.put(key("T", 1), { ...EVERY_TYPE, "\x1b]0;x\x07": 0 });
    const [header, , row] = (await lines("SELECT * FROM T")).map((line) => line.split(/ {2,}/));
    expect(Object.fromEntries(header.map((name, i) => [name, row[i]]))).toEqual({
      __key__: "KEY(T, 1)",
      "`\\u001b]0;x\\u0007`": "0",
      big: "9223372036854775807",
      blob: "BLOB('AP8')",
      double: "4.0",
      flag: "TRUE",
      inner: "{`a b`: [1, NULL]}",
      nan: "NaN",
      place: "GEOPT(1.5, -2)",
      ref: "KEY(NAMESPACE('n'), List, 'it\\'s', Task…",
      text: "'a\\u001b[2J\\n\\u009b\\u202e\\\\'",
      time: "1969-12-31T23:59:59.000001Z",
      zero: "-0.0",
    });
  });

  test("cuts long values between characters", async () => {
    const { db, lines } = await open();
    await db.seed("T", { a: { v: unindexed("x".repeat(100_000)) }, b: { v: "😀".repeat(100) } });
    expect((await lines("SELECT * FROM T")).slice(2, 4)).toEqual([
      `KEY(T, 'a')  '${"x".repeat(38)}…`,
      `KEY(T, 'b')  '${"😀".repeat(19)}…`,
    ]);
  });

  test("keeps the order of a projection and of aggregations", async () => {
    const { db, lines } = await open();
    await db.seed("T", { a: { x: 1, y: 2 }, b: { x: 2, y: 4 } });
    expect((await lines("SELECT y, x FROM T"))[0]).toMatch(/^__key__ +y +x$/);
    expect(await lines("SELECT SUM(y) AS sum_y, COUNT(*), AVG(x) AS avg_x FROM T")).toEqual([
      "sum_y  property_1  avg_x",
      "-----  ----------  -----",
      "6      2           1.5",
      "(1 row)",
    ]);
  });

  test("shows a property that first appears late in a large result", async () => {
    const { db, lines } = await open();
    await seed(db, "T", 2100, (id) => (id === 2100 ? { late: "here" } : {}));
    const output = await lines("SELECT * FROM T");
    expect(output.filter((line) => line.startsWith("KEY("))).toHaveLength(2100);
    expect(output.slice(-2)).toEqual(["KEY(T, 2100)  'here'", "(2,100 rows)"]);
    expect(output.findLast((line) => line.startsWith("__key__"))).toMatch(/late$/);
  });
});

test("--json gives what the API gives, and nothing that drives a terminal", async () => {
  const { db, lines, json } = await open();
  await db.seed("T", { a: EVERY_TYPE, b: { long: unindexed("x".repeat(5000)) } });
  const entities = await json("SELECT * FROM T");
  expect(entities).toEqual((await db.query(from("T"))).entities);
  expect(entities[0].properties).toMatchObject({
    zero: { doubleValue: -0 },
    big: { integerValue: "9223372036854775807" },
  });
  expect((await lines("--json", "SELECT * FROM T")).join("")).toMatch(/^[ -~]*$/);
  expect(await json("SELECT * FROM Nothing")).toEqual([]);
  expect(await json("SELECT COUNT(*) AS n FROM T")).toEqual([{ properties: { n: { integerValue: "2" } } }]);
});

describe("a result of several batches", () => {
  async function openLarge() {
    const opened = await open();
    for (const id of range(14)) await opened.db.put(key("T", id + 1), { text: unindexed("x".repeat(900_000)) });
    return opened;
  }

  test("is followed to its end, with its limit and offset", async () => {
    const { json } = await openLarge();
    const ids = (await json("SELECT * FROM T LIMIT 10 OFFSET 2")).map(({ key }) => Number(key.path[0].id));
    expect(ids).toEqual(range(10).map((i) => i + 3));
  });

  test("ends quietly when the reader has seen enough", async () => {
    const { child, waitFor, exited } = (await openLarge()).launch("gql", "--json", "SELECT * FROM T");
    await waitFor(/key/);
    child.stdout.destroy();
    expect(await exited).toMatchObject({ status: 0, stderr: "" });
  });
});

test("App Engine's spellings, --namespace, --database and --project are taken", async () => {
  const { db, lines } = await open();
  const partitionId = { projectId: "shop", databaseId: "second", namespaceId: "n" };
  const mutations = [upsert({ ...key("List", 1, "Task", 2), partitionId }, { n: 1 })];
  await db.call("commit", { projectId: "shop", databaseId: "second", mode: "NON_TRANSACTIONAL", mutations });
  const query = "SELECT __key__ FROM Task WHERE ANCESTOR IS KEY('List', 1) AND n == 1;";
  const flags = ["--project", "shop", "--database", "second"];
  expect((await lines(query, ...flags, "--namespace", "n"))[2]).toBe("KEY(List, 1, Task, 2)");
  expect(await lines(query, ...flags)).toEqual(["(0 rows in project shop, database second)"]);
});

test("--explain names the indexes and the cost", async () => {
  const { db, lines, json } = await open();
  await db.seed("T", { a: { x: 1, y: 1 }, b: { x: 1, y: 2 } });
  const query = "SELECT * FROM T WHERE x = 1 ORDER BY y DESC";
  expect((await lines("--explain", query)).join("\n")).toMatch(
    /\(2 rows\)\n\nIndex +\(x ASC, y DESC, __name__ ASC\)\nIndex rows read +2\nEntities read +2\n/,
  );
  expect(await json("--explain", query)).toMatchObject({
    results: [{}, {}],
    explainMetrics: { executionStats: { resultsReturned: "2" } },
  });
});

describe("queries on stdin", () => {
  const SCRIPT =
    "SELECT *\nFROM T\nWHERE s = 'a;b';SELECT __key__ FROM T\nAGGREGATE COUNT(*) OVER (\nSELECT * FROM T)\n\n";

  test("end at a semicolon, or where a line begins the next", async () => {
    const { db, pipe } = await open();
    await db.seed("T", { a: { s: "a;b" }, b: {} });
    expect((await pipe(SCRIPT)).stdout.match(/\(\d rows?\)/g)).toEqual(["(1 row)", "(2 rows)", "(1 row)"]);
    expect(JSON.parse((await pipe(SCRIPT, "--json")).stdout).map(({ length }) => length)).toEqual([1, 2, 1]);
  });

  test("are all parsed before any runs", async () => {
    const { pipe } = await open();
    expect(await pipe(`${SCRIPT}SELECT FROM`)).toMatchObject({ status: 1, stdout: "" });
    expectRefusal(await pipe("\n"), "There is no query");
  });
});

test.each([
  ["SELECT * FROM Task WERE x = 1", "SELECT * FROM Task WERE x = 1", 19],
  ["SELECT *\nFROM\t東京 WHERE x ~ 1", "FROM 東京 WHERE x ~ 1", 18],
  ["SELECT * FROM T WHERE x =", "SELECT * FROM T WHERE x =", 25],
  ["SELECT * FROM T WHERE x = '\x1b' 'line 1, column 1'", "SELECT * FROM T WHERE x = '\\u001b' 'line 1, column 1'", 35],
])("a mistake in %j gets a caret", async (query, line, indent) => {
  const { status, stdout, stderr } = await (await open()).run("gql", query);
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
  expect(stderr.split("\n").slice(1)).toEqual([`  ${line}`, `  ${" ".repeat(indent)}^`, ""]);
});

test("a refusal by the server is shown as it is", async () => {
  const { run } = await open({ requireIndexes: true });
  expect(await run("gql", "--json", "SELECT * FROM T ORDER BY a, b")).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringContaining("recommended index is:\n- kind: T\n  properties:\n  - name: a\n  - name: b\n"),
  });
  expectRefusal(await run("gql", "SELECT * FROM T", "--namespace", "a b"), "namespace id");
});

describe("the server", () => {
  const QUERY = "SELECT * FROM T";

  test("is found by the flag, else the variable, else the last start here", async () => {
    const { start, run, env } = sandbox({ DATASTORE_EMULATOR_HOST: undefined });
    const started = await start("--store", "memory", "--project", "shop");
    await connect(started.hostPort, { projectId: "shop" }).put(key("T", "started"));
    const [byVariable, byFlag] = [await openDb(), await openDb()];
    await byVariable.put(key("T", "variable"));
    await byFlag.put(key("T", "flag"));

    expect((await run("gql", QUERY)).stdout).toContain("'started'");
    Object.assign(env, { DATASTORE_EMULATOR_HOST: `http://${byVariable.hostPort}` });
    expect((await run("gql", QUERY)).stdout).toContain("'variable'");
    expect((await run("gql", QUERY, "--host-port", byFlag.hostPort)).stdout).toContain("'flag'");
    Object.assign(env, { GOOGLE_CLOUD_PROJECT: "other" });
    expect((await run("gql", QUERY)).stdout).toBe("(0 rows in project other)\n");
  });

  test("gets one line if it is not there", async () => {
    const { run } = sandbox();
    const hostPort = `127.0.0.1:${await freePort()}`;
    for (const command of [["gql", QUERY], ["indexes", "list"], ["check"]]) {
      expectRefusal(await run(...command, "--host-port", hostPort), `No server answers at http://${hostPort}`);
    }
    expectRefusal(await run("gql", QUERY, "--host-port", "8081"), "is not an address");
  });

  test("is sent KINDRED_TOKEN", async () => {
    const tokenFile = join(tempDir(), "tokens");
    writeFileSync(tokenFile, "secret\n");
    const { run, env } = await open({ tokenFile });
    const withToken = (KINDRED_TOKEN) => (Object.assign(env, { KINDRED_TOKEN }), run("gql", QUERY));
    expectRefusal(await withToken(undefined), "needs a token. Set KINDRED_TOKEN");
    expectRefusal(await withToken("wrong"), "refuses the token");
    expectRefusal(await withToken("two\nlines"), "must be one token");
    expect(await withToken("secret")).toMatchObject({ status: 0 });
  });

  test("is trusted through --ca-file", async () => {
    const { tlsCert, tlsKey } = selfSigned();
    const { hostPort } = (await openDb({ hostPort: "localhost:0", tlsCert, tlsKey })).server;
    const { run, db } = await open();
    expect(await run("gql", QUERY, "--host-port", hostPort, "--ca-file", tlsCert)).toMatchObject({ status: 0 });
    expectRefusal(await run("gql", QUERY, "--host-port", `https://${hostPort}`), "Give its certificate with --ca-file");
    expectRefusal(await run("gql", QUERY, "--host-port", hostPort), "wants TLS");
    expectRefusal(await run("gql", QUERY, "--host-port", db.hostPort, "--ca-file", tlsCert), "does not speak TLS");
    expectRefusal(await run("gql", QUERY, "--ca-file", tlsKey), "holds no PEM certificate");
  });
});

test("the prompt's history is private, bounded, and kept between runs", () => {
  const home = join(tempDir(), "home");
  mkdirSync(home);
  vi.stubEnv("HOME", home);
  onTestFinished(() => vi.unstubAllEnvs());
  const file = join(home, ".kindred_gql_history");
  const history = new History();
  for (const text of ["SELECT *\n  FROM A;", "SELECT * FROM B", "SELECT * FROM B", " "]) history.add(text);
  expect(new History().entries).toEqual(["SELECT * FROM B", "SELECT * FROM A;"]);
  expect(statSync(file).mode & 0o777).toBe(0o600);

  for (const i of range(2100)) history.add(`SELECT * FROM K${i}`);
  expect(new History().entries[0]).toBe("SELECT * FROM K2099");
  expect(readFileSync(file, "utf8").trimEnd().split("\n")).toHaveLength(1000);
});
