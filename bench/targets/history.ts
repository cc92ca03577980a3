// Two servers hold the same entities, but one has seen them overwritten many times. Measuring the two in interleaved
// rounds tells "before" from "after" better than two measurements that lie minutes apart.
import { together, type Operation } from "../load/workload.js";
import { Dataset } from "../model/dataset.js";
import { populate } from "../rows/populate.js";
import { overwritingDataset } from "../rows/writes.js";
import { kindred } from "../servers/contenders.js";
import { withServers } from "../servers/server.js";
import type { Settings } from "../settings.js";
import { compareCosts } from "./costs.js";
import type { Finding } from "./finding.js";

/** "The same", with room for noise. */
const LIMIT = 1.25;

export async function* history(settings: Settings): AsyncIterable<Finding> {
  const { concurrency } = settings;
  const dataset = new Dataset(settings.entities[0]!);
  // One pass changes each entity and changes it back.
  const passes = Math.ceil(settings.overwrites / 2);
  const overwrite = async (lane: readonly Operation[]): Promise<void> => {
    for (let pass = 0; pass < passes; pass++) for (const operation of lane) (await operation())();
  };

  for (const store of settings.stores) {
    yield* await withServers(settings.transport, async (start) => {
      const [worn, fresh] = [await start(kindred(store, settings)), await start(kindred(store, settings))];
      for (const { client } of [worn, fresh]) await populate({ client, dataset, concurrency });
      await together(overwritingDataset({ client: worn.client, dataset, concurrency }).lanes.map(overwrite));
      const sides = [
        { label: `after ${2 * passes} overwrites`, server: worn, dataset },
        { label: "before", server: fresh, dataset },
      ] as const;
      return compareCosts(store, ["get-1", "equality", "range"], sides, LIMIT, settings);
    });
  }
}
