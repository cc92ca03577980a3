import type { Client } from "../client/client.js";
import type { Entrant } from "../load/compare.js";
import { putItems } from "../load/data.js";
import { ratioOf } from "../load/statistics.js";
import { sharing, type Operation } from "../load/workload.js";
import { Dataset } from "../model/dataset.js";
import { expectLookup } from "../model/expect.js";
import { entityOf, keyOf } from "../model/item.js";
import { Random, times } from "../model/random.js";
import { kindred } from "../servers/contenders.js";
import { withServers, type Server } from "../servers/server.js";
import type { Settings } from "../settings.js";
import { comparePair, judge, type Finding } from "./finding.js";

const DISTINCT_REQUESTS = 1024;

let sent = 0;

/** The worst case for the recorder: each call begins a request of its own. */
function newTrace(): Record<string, string> {
  return { traceparent: `00-${(++sent).toString(16).padStart(32, "0")}-00f067aa0ba902b7-01` };
}

function lookups(client: Client, dataset: Dataset, headers: () => Record<string, string> | undefined): Operation[] {
  return times(DISTINCT_REQUESTS, (variant) => {
    const item = new Random(variant).pickSeveral(1, dataset.items)[0]!;
    const request = client.encode("lookup", { keys: [keyOf(item.id)] });
    return async () => {
      const reply = await client.send({ ...request, headers: headers() });
      return () => expectLookup(reply.decode(), [entityOf(item)]);
    };
  });
}

/** It goes by the server's CPU, which sets the rate once there are enough clients. The memory store is the harder case. */
export async function* tracing(settings: Settings): AsyncIterable<Finding> {
  const dataset = new Dataset(settings.entities[0]!);
  for (const [subject, headers] of [
    ["no traceparent", () => undefined],
    ["a new traceparent each", newTrace],
  ] as const) {
    yield await withServers("grpc", async (start) => {
      const entrant = (server: Server): Entrant => ({
        server,
        async prepare() {
          await putItems(server.client, dataset.items);
          return sharing(lookups(server.client, dataset, headers), settings.concurrency);
        },
      });
      const [on, off] = await comparePair(
        entrant(await start(kindred("memory", settings))),
        entrant(await start(kindred("memory", settings, "--trace-mib", "0"))),
        settings,
      );
      return judge(
        subject,
        [
          ["traced", ratioOf(1e6, on.serverCpuUs), "/CPU s"],
          ["untraced", ratioOf(1e6, off.serverCpuUs), "/CPU s"],
        ],
        "at least",
        0.95,
      );
    });
  }
}
