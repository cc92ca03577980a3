// The traces' JSON API, which the console polls, on a ring that is full.
import type { Overview, RequestList, RequestTrace } from "../../src/trace/report.js";
import { orThrow } from "../failure.js";
import type { Client } from "../client/client.js";
import { compare } from "../load/compare.js";
import { putItems } from "../load/data.js";
import { sharing, together, type Operation } from "../load/workload.js";
import { Dataset } from "../model/dataset.js";
import { expectSame } from "../model/expect.js";
import { keyOf, KIND, PARTITION } from "../model/item.js";
import { times } from "../model/random.js";
import { kindred } from "../servers/contenders.js";
import { withServers } from "../servers/server.js";
import type { Finding, Target } from "./finding.js";

const REQUESTS = 1000;
const PATHS = 50;
/** With the query, as many calls as fit in the default room. */
const GETS = 15;

const traceId = (request: number): string => (request + 1).toString(16).padStart(32, "0");

/** Each request pages by offset and gets in a loop, so each has advice. */
async function fill(client: Client, { items }: Dataset): Promise<void> {
  const query = { kind: [{ name: KIND }], offset: 10, limit: 1 };
  const page = client.encode("runQuery", { partitionId: PARTITION, queryType: { case: "query", value: query } });
  const gets = items.slice(0, GETS).map(({ id }) => client.encode("lookup", { keys: [keyOf(id)] }));
  let next = 0;
  async function lane(): Promise<void> {
    while (next < REQUESTS) {
      const n = next++;
      const headers = { traceparent: `00-${traceId(n)}-00f067aa0ba902b7-01`, "kindred-path": `GET /page-${n % PATHS}` };
      await client.send({ ...page, headers });
      for (const get of gets) await client.send({ ...get, headers });
    }
  }
  await together(times(8, lane));
}

/** The path of each, what is counted in its reply, and the count that is due. */
const VIEWS: Record<string, readonly [path: string, count: (reply: never) => number, due: number]> = {
  "totals and advice": ["", ({ advice }: Overview) => advice.filter(({ pattern }) => pattern === 4).length, PATHS],
  "a page of requests": ["/requests", ({ requests }: RequestList) => requests.length, 50],
  "one timeline": [`/${traceId(REQUESTS / 2)}`, ({ timeline }: RequestTrace) => timeline.length, GETS + 1],
};

export const traceViews: Target = async function* (settings) {
  yield* await withServers(settings.transport, async (start) => {
    const server = await start(kindred("memory", settings));
    const dataset = new Dataset(100);
    await putItems(server.client, dataset.items);
    await fill(server.client, dataset);
    const findings: Finding[] = [];
    for (const [subject, [path, count, due]] of Object.entries(VIEWS)) {
      const view: Operation = async () => {
        const reply = await (await fetch(`http://${server.hostPort}/kindred/traces${path}`)).text();
        return () => expectSame(`The length of ${subject}`, count(JSON.parse(reply) as never), due);
      };
      const { p50Ms, serverCpuUs } = orThrow(
        (await compare([{ server, prepare: () => sharing([view], 1) }], settings))[0]!,
      );
      const figures = [
        ["median", p50Ms, "ms"],
        ["CPU", serverCpuUs, "µs"],
      ] as const;
      findings.push({ subject, figures });
    }
    return findings;
  });
};
