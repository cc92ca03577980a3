// The targets `transfer` and `formats`: imports into a new disk store and exports from it, beside batched commits.
import { join } from "node:path";
import { expectSame } from "../model/expect.js";
import { KIND, PARTITION } from "../model/item.js";
import { scratchFolder } from "../servers/child.js";
import { kindred } from "../servers/contenders.js";
import { withServers, type Server } from "../servers/server.js";
import type { Settings } from "../settings.js";
import { contentOf, writeCsv, writeExport } from "../transfer/files.js";
import { commitItems, runCommand, type Step } from "../transfer/steps.js";
import { judge, megabytes, type Figure, type Finding, type Target } from "./finding.js";

/** So that the default --large-entities makes an export of 1 GB. */
const ENTITIES_PER_LARGE_ENTITY = 1.83;
const LIMIT_BYTES = 512e6;

interface Round {
  readonly size: string;
  readonly import: Step;
  readonly export: Step;
}

function onNewStore<T>(settings: Settings, work: (server: Server) => Promise<T>): Promise<T> {
  return withServers(settings.transport, async (start) => work(await start(kindred("disk", settings))));
}

async function inScratch<T>(settings: Settings, work: (pathOf: (name: string) => string) => Promise<T>): Promise<T> {
  const scratch = scratchFolder(settings.dir);
  return work((name) => join(scratch.path, name)).finally(scratch.remove);
}

function roundTrip(entities: number, settings: Settings): Promise<Round> {
  return inScratch(settings, async (pathOf) => {
    await writeExport(pathOf("first"), entities);
    const steps = await onNewStore(settings, async (server) => ({
      import: await runCommand(server, entities, ["import", pathOf("first")]),
      export: await runCommand(server, entities, ["export", pathOf("second")]),
    }));
    const { bytes, hash } = await contentOf(pathOf("first"));
    expectSame("The hash of the second export's entities", (await contentOf(pathOf("second"))).hash, hash);
    return { size: `${(bytes / 1e6).toPrecision(4)} MB`, ...steps };
  });
}

function rateOf(subject: string, step: Step, commits: Step): Finding {
  const rate = (label: string, { entities, seconds }: Step): Figure => [label, entities / seconds, "entities/s"];
  const cpu = (label: string, { entities, serverSeconds }: Step): Figure => [
    label,
    serverSeconds && (serverSeconds / entities) * 1e6,
    "µs",
  ];
  const figures = [
    rate("rate", step),
    rate("batched commits", commits),
    cpu("server CPU an entity", step),
    cpu("of commits", commits),
  ] as const;
  return judge(subject, figures, "at least", 0.7);
}

/** The commits write only the smaller size. A store slows as it grows, so that is the harder rate to match. */
export const transfer: Target = async function* (settings) {
  const entities = Math.ceil((settings.largeEntities * ENTITIES_PER_LARGE_ENTITY) / 10);
  const commits = await onNewStore(settings, (server) => commitItems(server, entities));
  const small = await roundTrip(entities, settings);
  const large = await roundTrip(10 * entities, settings);
  for (const direction of ["import", "export"] as const) {
    for (const round of [small, large]) yield rateOf(`${direction} of ${round.size}`, round[direction], commits);
    const { seconds, serverBytes, commandBytes } = large[direction];
    const [subject, limit] = [`${direction} of ${large.size}`, megabytes("limit", LIMIT_BYTES)];
    yield judge(`${subject}, server`, [megabytes("peak", serverBytes), limit], "at most", 1);
    yield judge(`${subject}, command`, [megabytes("peak", commandBytes), limit], "at most", 1);
    const durations = [
      [large.size, seconds, "s"],
      [small.size, small[direction].seconds, "s"],
    ] as const;
    yield judge(`${direction}, ten times the data`, durations, "at most", 12);
  }
};

export const formats: Target = async function* (settings) {
  const entities = Math.ceil(settings.largeEntities / 20);
  yield* await inScratch(settings, async (pathOf) => {
    const steps = new Map<string, Step>();
    const commits = await onNewStore(settings, async (server) => {
      const step = await commitItems(server, entities);
      for (const format of ["jsonl", "bigquery"]) {
        steps.set(
          `export as ${format}`,
          await runCommand(server, entities, ["export", pathOf(format), "--format", format]),
        );
      }
      const query = ["gql", "--csv", "--namespace", PARTITION.namespaceId, `SELECT * FROM ${KIND}`];
      steps.set("gql --csv", await runCommand(server, entities, query, `${KIND}, ${entities})`));
      return step;
    });
    const inputs = { jsonl: [], csv: await writeCsv(pathOf("csv"), entities) };
    for (const [format, flags] of Object.entries(inputs)) {
      const args = ["import", pathOf(format), "--format", format, ...flags];
      steps.set(`import of ${format}`, await onNewStore(settings, (server) => runCommand(server, entities, args)));
    }
    return [...steps].map(([subject, step]) => rateOf(subject, step, commits));
  });
};
