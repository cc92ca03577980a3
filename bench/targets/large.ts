// The targets `scale` and `resident`, which share one large load of each store.
import { putItems } from "../load/data.js";
import { ratioOf } from "../load/statistics.js";
import { Dataset } from "../model/dataset.js";
import { kindred, type Store } from "../servers/contenders.js";
import { withServers } from "../servers/server.js";
import { residentBytes } from "../servers/usage.js";
import type { Settings } from "../settings.js";
import { compareCosts, type Side } from "./costs.js";
import { judge, megabytes, type Finding, type Target } from "./finding.js";

const QUERIES = ["equality", "range", "descending", "composite", "merge"] as const;
const DISK_LIMIT_BYTES = 512e6;

interface Findings {
  readonly scale: Finding[];
  readonly resident: Finding[];
}

function measure(store: Store, settings: Settings): Promise<Findings> {
  return withServers(settings.transport, async (start) => {
    const side = async (size: number): Promise<Side> => ({
      label: `at ${size.toLocaleString("en")}`,
      dataset: new Dataset(size),
      server: await start(kindred(store, settings)),
    });
    const [large, small] = [await side(settings.largeEntities), await side(settings.entities[0]!)];
    const { pid } = large.server;
    const empty = residentBytes(pid, "VmRSS");
    const perEntity = (): number | undefined => {
      const now = residentBytes(pid, "VmRSS");
      return ratioOf(now && empty && now - empty, large.dataset.size);
    };

    for (const { server, dataset } of [large, small]) await putItems(server.client, dataset.items);
    const loaded = { peak: residentBytes(pid, "VmHWM"), perEntity: perEntity() };
    const scale = await compareCosts(store, QUERIES, [large, small], 3, settings);

    const subject = `${store}, ${large.label}`;
    const peak = megabytes("peak", residentBytes(pid, "VmHWM"));
    if (store === "disk") {
      const figures = [
        peak,
        megabytes("limit", DISK_LIMIT_BYTES),
        megabytes("peak of the load", loaded.peak),
        megabytes("at the end", residentBytes(pid, "VmRSS")),
        megabytes("of which mapped files", residentBytes(pid, "RssFile")),
      ] as const;
      return { scale, resident: [judge(subject, figures, "at most", 1)] };
    }
    const figures = [
      ["an entity once loaded", loaded.perEntity, "bytes"],
      ["once queried", perEntity(), "bytes"],
      peak,
    ] as const;
    return { scale, resident: [{ subject, figures }] };
  });
}

const measured = new Map<Store, Promise<Findings>>();

function part(name: keyof Findings): Target {
  return async function* (settings) {
    for (const store of settings.stores) {
      if (!measured.has(store)) measured.set(store, measure(store, settings));
      yield* (await measured.get(store)!)[name];
    }
  };
}

export const scale = part("scale");
export const resident = part("resident");
