import { attempt } from "../failure.js";
import { putItems } from "../load/data.js";
import { Random } from "../model/random.js";
import { walk } from "./queries.js";
import type { Site } from "./row.js";
import { ROWS } from "./table.js";

/**
 * Loads the dataset, and asks one query of every shape. A server may put off an index until a query needs it, and its
 * writes would then look cheaper than they are in a real program.
 */
export async function populate(site: Site): Promise<void> {
  const { client, dataset } = site;
  await putItems(client, dataset.items);
  // A query that fails is reported by its own row.
  for (const { shape } of Object.values(ROWS)) {
    if (shape) await attempt(() => walk(client, { ...shape(new Random(), dataset), limit: 1 }));
  }
  // The sum needs an index of its own.
  await attempt(async () => (await ROWS.sum.prepare(site)).lanes[0]![0]!());
}
