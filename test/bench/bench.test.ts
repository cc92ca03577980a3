// The benchmark at a tiny size. No figure is judged here: only that it runs, and that it tells right from wrong.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ROW_GROUPS } from "../../bench/rows/table.js";
import { KINDRED, launch, startKindred } from "../support/process.js";

const MAIN = fileURLToPath(new URL("../../bench/main.ts", import.meta.url));
const TINY = "--entities 120 --concurrency 1 --rounds 1 --seconds 0 --warm-up 0 --json".split(" ");

async function bench(flags: string, ...more: string[]) {
  const args = ["--import", "tsx", MAIN, ...TINY, ...flags.split(" "), ...more];
  const { status, stdout, stderr } = await launch(process.execPath, args).exited;
  return { status, stderr, ...JSON.parse(stdout || "{}") };
}

const verdicts = (rows) => rows.map(({ row, server, verdict }) => `${row} ${server} ${verdict}`);

test.each(["usual", "extreme"])("every %s row is answered rightly, even with the writes first", async (group) => {
  const names = ROW_GROUPS[group];
  const { status, stderr, rows } = await bench(`--stores memory --rows ${names.toReversed()}`);
  expect(status, stderr).toBe(0);
  expect(verdicts(rows).sort()).toEqual(names.map((row) => `${row} memory ok`).sort());
  for (const { rate } of rows) expect(rate).toBeGreaterThan(0);
});

test("a target gives its findings", async () => {
  const { status, stderr, targets } = await bench("--stores memory --targets lookup");
  expect(status, stderr).toBe(0);
  expect(targets).toMatchObject([{ target: "lookup", findings: [{ subject: "memory", goal: "at most 2x" }] }]);
});

test("a refusal by Kindred fails the run", async () => {
  const { status, rows } = await bench(
    "--stores memory --transport protobuf --rows get-1,or --kindred-flags=--mode=classic",
  );
  expect(verdicts(rows)).toEqual(["get-1 memory ok", "or memory refused"]);
  expect(rows[1].detail).toMatch(/^INVALID_ARGUMENT: /);
  expect(status).toBe(1);
});

test("another server's refusal is left out of the ratios", async () => {
  const classic = `classic="${process.execPath}" "${KINDRED}" start --mode classic --store {dir} --host-port :{port}`;
  const { status, rows, leads } = await bench("--stores memory --rows ancestor,or --server", classic);
  expect(verdicts(rows)).toEqual(["ancestor memory ok", "ancestor classic ok", "or memory ok", "or classic refused"]);
  const mean = { rows: 1, rate: expect.closeTo(rows[1].lead.rate) };
  expect(leads).toMatchObject([{ store: "memory", rivals: ["classic"], mean }]);
  expect(status).toBe(0);
});

describe("with a running server", () => {
  let kindred;
  beforeAll(async () => void (kindred = await startKindred(["--store", "memory"])));
  afterAll(() => kindred.stop());

  /** Stands in front of the server, and lets `tamper` change the JSON of each exchange. */
  async function proxy(tamper) {
    const server = createServer(async (request, response) => {
      const forward = async (body) => {
        const init = { method: "POST", body: JSON.stringify(body) };
        return (await fetch(`http://${kindred.hostPort}${request.url}`, init)).json();
      };
      response.end(JSON.stringify(await tamper(JSON.parse(await text(request)), forward)));
    }).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    return `127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  test("it notices a changed value, a wrong order, a wrong count and a lost write", async () => {
    const hostPort = await proxy(async (request, forward) => {
      if (request.mutations?.[0].update) return { mutationResults: [{}] };
      const reply = await forward(request);
      if (request.keys?.length === 100) reply.found[57].entity.properties.title.stringValue += "!";
      if (request.query?.order) reply.batch.entityResults?.reverse();
      if (request.aggregationQuery) reply.batch.aggregationResults[0].aggregateProperties.total.integerValue = "0";
      return reply;
    });
    const { rows } = await bench(
      `--host-port ${hostPort} --transport json --rows ancestor,get-100,range,count,update,cycle`,
    );
    expect(rows).toMatchObject([
      { row: "ancestor", verdict: "ok" },
      { row: "get-100", verdict: "wrong", detail: expect.stringContaining("Property title") },
      { row: "range", verdict: "wrong", detail: expect.stringContaining("The key of result 1") },
      { row: "count", verdict: "wrong", detail: expect.stringContaining("The count is 0") },
      { row: "update", verdict: "wrong", detail: expect.stringContaining("Property stock") },
      { row: "cycle", verdict: "skipped" },
    ]);
  });
});
