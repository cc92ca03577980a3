// Lookups are sent on a timer, whether or not earlier ones have been answered. A closed loop would count a stall as
// one slow call, however long it lasted.
import { setTimeout } from "node:timers/promises";
import type { Client } from "../client/client.js";
import { putItems } from "../load/data.js";
import { Runner } from "../load/runner.js";
import { median, percentile } from "../load/statistics.js";
import { sharing, type Check, type Operation } from "../load/workload.js";
import { Dataset } from "../model/dataset.js";
import type { Question } from "../model/query.js";
import { PAGE, walk } from "../rows/queries.js";
import { aggregate, lookups } from "../rows/reads.js";
import type { Row } from "../rows/row.js";
import { ROWS } from "../rows/table.js";
import { kindred } from "../servers/contenders.js";
import { withServers } from "../servers/server.js";
import type { Settings } from "../settings.js";
import { judge, type Finding } from "./finding.js";

const INTERVAL_MS = 2;
const LIMIT = 10;

/** Each needs a composite index of its own. */
const NEW_INDEXES = (["price", "stock", "created", "title"] as const).flatMap((order) =>
  [false, true].map((descending): Question => ({ where: [["region", "=", 0]], order, descending, limit: PAGE })),
);

/** The latencies of the Lookups that are sent while `work` runs. */
async function lookupsBeside(work: Operation, probes: readonly Operation[]): Promise<number[]> {
  const latencies: number[] = [];
  const sent: Promise<Check>[] = [];
  const probe = (): void => {
    const began = performance.now();
    const answered = probes[sent.length % probes.length]!().finally(() => latencies.push(performance.now() - began));
    // A refusal is thrown below, once the work has ended.
    answered.catch(() => {});
    sent.push(answered);
  };
  const timer = setInterval(probe, INTERVAL_MS);
  probe();
  const checkWork = await work().finally(() => clearInterval(timer));
  for (const check of [checkWork, ...(await Promise.all(sent))]) check();
  return latencies;
}

function building(client: Client, dataset: Dataset, question: Question): Operation {
  return async () => {
    const { entities } = await walk(client, question);
    return () => dataset.check(question, entities);
  };
}

/** One operation after another for some time. Only the last is checked, to spare the client's event loop. */
function repeating(operations: readonly Operation[], seconds: number): Operation {
  return async () => {
    const deadline = performance.now() + seconds * 1000;
    for (let i = 0; ; i++) {
      const check = await operations[i % operations.length]!();
      if (performance.now() >= deadline) return check;
    }
  };
}

export async function* fairness(settings: Settings): AsyncIterable<Finding> {
  const dataset = new Dataset(Math.ceil(settings.largeEntities / 10));
  // A p99 needs some hundreds of calls.
  const seconds = 3 * settings.seconds;
  for (const store of settings.stores) {
    yield* await withServers(settings.transport, async (start) => {
      const server = await start(kindred(store, settings));
      await putItems(server.client, dataset.items);
      const probes = lookups(server.client, dataset, 1, 1024);
      await new Runner(sharing(probes, settings.concurrency), server.pid).round(settings.warmUp);

      const client = server.connect();
      const scanning = async (row: Row): Promise<Operation> => {
        const operations = (await row.prepare({ client, dataset, concurrency: 1 })).lanes[0]!;
        // The first call may have to build an index.
        await operations[0]!();
        return repeating(operations, seconds);
      };
      const sum = await scanning(aggregate("sum", () => ({}), 1));
      const read = await scanning(ROWS["read-10000"]);
      const situations = Object.entries<(round: number) => Operation>({
        alone: () => () => setTimeout(seconds * 1000, () => {}),
        [`a sum over ${dataset.size.toLocaleString("en")}`]: () => sum,
        "read-10000": () => read,
        "an index build": (round) => building(client, dataset, NEW_INDEXES[round]!),
      }).map(([name, work]) => ({ name, work, rounds: [] as number[][] }));

      for (let round = 0; round < Math.min(settings.rounds, NEW_INDEXES.length); round++) {
        for (const { work, rounds } of situations) rounds.push(await lookupsBeside(work(round), probes));
      }
      const p99 = (rounds: number[][]): number => median(rounds.map((latencies) => percentile(latencies, 99)));
      return situations.slice(1).map(({ name, rounds }) =>
        judge(
          `${store}, beside ${name}`,
          [
            ["Lookup p99", p99(rounds), "ms"],
            ["alone", p99(situations[0]!.rounds), "ms"],
            ["slowest", percentile(rounds.flat(), 100), "ms"],
            ["of", rounds.flat().length, "calls"],
          ],
          "at most",
          LIMIT,
        ),
      );
    });
  }
}
