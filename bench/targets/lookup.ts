import type { Client } from "../client/client.js";
import { putItems } from "../load/data.js";
import { sharing, type Operation } from "../load/workload.js";
import { Dataset } from "../model/dataset.js";
import { expectSame } from "../model/expect.js";
import { keyOf } from "../model/item.js";
import { times } from "../model/random.js";
import { lookups } from "../rows/reads.js";
import { echo, kindred } from "../servers/contenders.js";
import { withServers } from "../servers/server.js";
import type { Settings } from "../settings.js";
import { comparePair, judge, type Finding } from "./finding.js";

/** The same for both servers, so that they are equally warm. */
const DISTINCT_REQUESTS = 1024;

function echoing(client: Client, id: number, replyBytes: number): Operation {
  const request = client.encode("lookup", { keys: [keyOf(id)] });
  return async () => {
    const reply = await client.send(request);
    return () => expectSame("The length of the echo", reply.bytes().length, replyBytes);
  };
}

export async function* lookup(settings: Settings): AsyncIterable<Finding> {
  const { concurrency } = settings;
  const dataset = new Dataset(settings.entities[0]!);
  for (const store of settings.stores) {
    yield await withServers("grpc", async (start) => {
      const server = await start(kindred(store, settings));
      const { client } = server;
      await putItems(client, dataset.items);
      const typical = await client.send(client.encode("lookup", { keys: [keyOf(dataset.size)] }));
      const replyBytes = typical.bytes().length;
      const bare = await start(echo(replyBytes, settings));
      const calls = lookups(client, dataset, 1, DISTINCT_REQUESTS);
      const echoes = times(DISTINCT_REQUESTS, (i) => echoing(bare.client, i + 1, replyBytes));
      const [real, echoed] = await comparePair(
        { server, prepare: () => sharing(calls, concurrency) },
        { server: bare, prepare: () => sharing(echoes, concurrency) },
        settings,
      );
      return judge(
        store,
        [
          ["Lookup CPU", real.serverCpuUs, "µs"],
          ["echo CPU", echoed.serverCpuUs, "µs"],
          ["reply", replyBytes, "bytes"],
        ],
        "at most",
        2,
      );
    });
  }
}
