import { WrongAnswer } from "../failure.js";
import { ratioOf } from "../load/statistics.js";
import { Dataset } from "../model/dataset.js";
import type { Question } from "../model/query.js";
import { Random, times } from "../model/random.js";
import { populate } from "../rows/populate.js";
import { walk } from "../rows/queries.js";
import type { Row, Site } from "../rows/row.js";
import { ROWS } from "../rows/table.js";
import { kindred } from "../servers/contenders.js";
import { withServers } from "../servers/server.js";
import type { Settings } from "../settings.js";
import type { Finding } from "./finding.js";

const OFFSETS = [0, 10, 100];
const QUESTIONS_PER_OFFSET = 4;
/** The small constant: rows that may be read beyond those needed, as to see whether more follow. */
const SLACK = 2;

async function analyze({ client, dataset }: Site, question: Question): Promise<{ scanned: number; needed: number }> {
  const { entities, last } = await walk(client, question, { explainOptions: { analyze: true } });
  dataset.check(question, entities);
  const scanned = Number(last.explainMetrics?.executionStats?.debugStats?.index_entries_scanned);
  if (Number.isNaN(scanned)) throw new WrongAnswer("The reply has no index_entries_scanned.");
  // An offset may pass the end of the results.
  const { offset = 0, limit = Infinity } = question;
  return { scanned, needed: dataset.answer({ ...question, offset: 0, limit: offset + limit }).length };
}

/** Of several questions of each shape, shows the one that wastes the most. */
export async function* indexRows(settings: Settings): AsyncIterable<Finding> {
  const dataset = new Dataset(settings.entities[0]!);
  for (const store of settings.stores) {
    yield* await withServers(settings.transport, async (start) => {
      const { client } = await start(kindred(store, settings));
      const site = { client, dataset, concurrency: 1 };
      await populate(site);
      const findings: Finding[] = [];
      for (const [name, { shape, oneRange }] of Object.entries<Row>(ROWS)) {
        if (!shape || !oneRange) continue;
        const questions = OFFSETS.flatMap((offset) =>
          times(QUESTIONS_PER_OFFSET, (i) => ({ ...shape(new Random(i), dataset), offset })),
        );
        const counts = await Promise.all(questions.map((question) => analyze(site, question)));
        const { scanned, needed } = counts.reduce((a, b) => (b.scanned - b.needed > a.scanned - a.needed ? b : a));
        findings.push({
          subject: `${store}, ${name}`,
          figures: [
            ["scanned", scanned, "rows"],
            ["returned or skipped", needed, "rows"],
          ],
          ratio: ratioOf(scanned, needed),
          goal: `at most ${SLACK} more`,
          met: scanned <= needed + SLACK,
        });
      }
      return findings;
    });
  }
}
