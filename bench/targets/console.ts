// The console's first views must not slow down as the data grows.
import type { Names, Page } from "../../src/server/console/api.js";
import type { Client } from "../client/client.js";
import { Refusal } from "../failure.js";
import type { Entrant } from "../load/compare.js";
import { commitAll, putItems, upsert } from "../load/data.js";
import { sharing, type Operation } from "../load/workload.js";
import { Dataset } from "../model/dataset.js";
import { expectSame } from "../model/expect.js";
import { entityWith, integerValue, keyOf, KIND, PARTITION } from "../model/item.js";
import { times } from "../model/random.js";
import { kindred } from "../servers/contenders.js";
import { withServers, type Server } from "../servers/server.js";
import { consoleViews, PAGE_SIZE, type ViewRequest } from "./console-views.js";
import { comparePair, judge, type Finding, type Target } from "./finding.js";

const { kinds, firstPage } = consoleViews(PARTITION.projectId, PARTITION.namespaceId, KIND);
const VIEWS = { "the list of kinds": kinds, "the first page of a kind": firstPage };

/** Makes the view's requests one after another. */
function opening({ hostPort }: Server, requests: readonly ViewRequest[]): Operation {
  return async () => {
    const replies: string[] = [];
    for (const { path, body } of requests) {
      const init = body && { method: "POST", body: JSON.stringify(body) };
      const response = await fetch(`http://${hostPort}/kindred/console/${path}`, init);
      if (!response.ok) throw new Refusal(`HTTP ${response.status}`, await response.text());
      replies.push(await response.text());
    }
    return () => {
      const last = JSON.parse(replies.at(-1)!) as Names | Page;
      if ("names" in last) expectSame("The kinds", last.names.join(), KIND);
      else expectSame("The number of rows with a cost", last.rows.filter(({ weight }) => weight).length, PAGE_SIZE);
    };
  };
}

/** The first `whole` entities, which hold the first page, are items. The rest have one property, and so load quickly. */
async function load(client: Client, whole: number, size: number): Promise<void> {
  await putItems(client, new Dataset(whole).items);
  const ids = times(Math.max(size - whole, 0), (i) => whole + i + 1);
  await commitAll(client, ids, (id) => upsert(entityWith(keyOf(id), { stock: integerValue(id) })));
}

export const consoleTarget: Target = async function* (settings) {
  const sizes = [settings.largeEntities, settings.entities[0]!] as const;
  const [atLarge, atSmall] = sizes.map((size) => `at ${size.toLocaleString("en")}`) as [string, string];
  for (const store of settings.stores) {
    yield* await withServers(settings.transport, async (start) => {
      const loaded = async (size: number): Promise<Server> => {
        const server = await start(kindred(store, settings));
        await load(server.client, sizes[1], size);
        return server;
      };
      const [large, small] = [await loaded(sizes[0]), await loaded(sizes[1])];
      const findings: Finding[] = [];
      for (const [name, requests] of Object.entries(VIEWS)) {
        const entrant = (server: Server): Entrant => ({
          server,
          prepare: () => sharing([opening(server, requests)], 1),
        });
        const [a, b] = await comparePair(entrant(large), entrant(small), settings);
        const figures = [
          [`median ${atLarge}`, a.p50Ms, "ms"],
          [atSmall, b.p50Ms, "ms"],
          [`CPU ${atLarge}`, a.serverCpuUs, "µs"],
          [atSmall, b.serverCpuUs, "µs"],
        ] as const;
        findings.push(judge(`${store}, ${name}`, figures, "at most", 2));
      }
      return findings;
    });
  }
};
