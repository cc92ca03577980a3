import { committing, expectAbsent, upsert } from "../load/data.js";
import type { Check, Operation } from "../load/workload.js";
import { Dataset } from "../model/dataset.js";
import { entityOf } from "../model/item.js";
import { Random } from "../model/random.js";
import { asking, PAGE } from "./queries.js";
import type { Row, Shape } from "./row.js";

/** What one test of a suite does: POST /reset, a commit of its fixtures, and queries, one after the other. */
export function testCycle(entities: number, queries: number, shapes: readonly Shape[]): Row {
  return {
    erases: true,
    async prepare({ client }) {
      const dataset = new Dataset(entities);
      const mutations = dataset.items.map((item) => upsert(entityOf(item)));
      const seed = committing(client, mutations);
      const steps = [seed];
      await seed();
      for (let i = 0; i < queries; i++) {
        const question = { limit: PAGE, ...shapes[i % shapes.length]!(new Random(i), dataset) };
        steps.push(await asking(client, dataset, question));
      }
      // The cycle's own answers would be right even if the reset did nothing.
      await client.reset();
      await expectAbsent(client, dataset.items);

      const cycle: Operation = async () => {
        await client.reset();
        const checks: Check[] = [];
        for (const step of steps) checks.push(await step());
        return () => checks.forEach((check) => check());
      };
      return { lanes: [[cycle]] };
    },
  };
}
