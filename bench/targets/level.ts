import { Runner } from "../load/runner.js";
import { median } from "../load/statistics.js";
import { Dataset } from "../model/dataset.js";
import { times } from "../model/random.js";
import { populate } from "../rows/populate.js";
import { overwritingDataset } from "../rows/writes.js";
import { kindred } from "../servers/contenders.js";
import { withServers } from "../servers/server.js";
import { residentBytes } from "../servers/usage.js";
import type { Settings } from "../settings.js";
import { judge, megabytes, type Finding } from "./finding.js";

const PARTS = 5;
const SAMPLES_PER_PART = 120;
/** "Level", with room for the rise and fall of garbage. */
const LIMIT = 1.1;

/** Judges the last fifth of the run against the second. In the first, caches and history fill. */
export async function* level(settings: Settings): AsyncIterable<Finding> {
  const { concurrency, levelSeconds } = settings;
  const dataset = new Dataset(settings.entities[0]!);
  for (const store of settings.stores) {
    yield await withServers(settings.transport, async (start) => {
      const { client, pid } = await start(kindred(store, settings));
      const site = { client, dataset, concurrency };
      await populate(site);
      const runner = new Runner(overwritingDataset(site), pid);
      await runner.verify();

      const medians: (number | undefined)[] = [];
      const rates: number[] = [];
      for (const seconds of times(PARTS, () => levelSeconds / PARTS)) {
        const samples = [residentBytes(pid, "VmRSS")];
        const sampler = setInterval(
          () => samples.push(residentBytes(pid, "VmRSS")),
          (seconds * 1000) / SAMPLES_PER_PART,
        );
        const { rate } = await runner.round(seconds).finally(() => clearInterval(sampler));
        rates.push(rate);
        medians.push(samples.every((bytes) => bytes !== undefined) ? median(samples) : undefined);
      }
      const part = (n: number) => megabytes(`part ${n} of ${PARTS}`, medians[n - 1]);
      const peak = megabytes("peak", residentBytes(pid, "VmHWM"));
      return judge(
        `${store}, ${levelSeconds} s`,
        [part(5), part(2), part(1), part(3), part(4), peak, ["commits", median(rates), "/s"]],
        "at most",
        LIMIT,
      );
    });
  }
}
