// Each call goes to three places: to an engine on disk, untimed, which shows what rows it reads and writes; to an engine
// on the shared store; and as those same reads and writes to the database's bare driver. The last two take turns to be first.
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { create, fromBinary, toBinary, type DescMessage } from "@bufbuild/protobuf";
import { openEngine, type Engine } from "../../src/engine/engine.js";
import { toBuffer } from "../../src/protocol/bytes.js";
import { Call } from "../../src/protocol/call.js";
import {
  CommitRequest_Mode as Mode,
  Datastore,
} from "../../src/protocol/generated/full/google/datastore/v1/datastore_pb.js";
import { PROJECT, type Input, type Output } from "../client/client.js";
import { upsert } from "../load/data.js";
import { median } from "../load/statistics.js";
import { Dataset } from "../model/dataset.js";
import { entitiesIn, expectLookup, expectSame } from "../model/expect.js";
import { entityOf, itemOf, keyOf, MAX_PRICE, PARTITION, type Item } from "../model/item.js";
import { queryOf, type Question } from "../model/query.js";
import { Random, times } from "../model/random.js";
import type { Settings } from "../settings.js";
import { openBareMongo } from "../stores/bare-mongo.js";
import { openBarePostgres } from "../stores/bare-postgres.js";
import type { Bare } from "../stores/bare.js";
import { recordRows, type Step } from "../stores/row-recorder.js";
import { judge, type Finding } from "./finding.js";

const BARE: Record<string, (url: string) => Promise<Bare>> = { postgres: openBarePostgres, mongo: openBareMongo };
/** The tests' harness, which starts the databases. It has no types. */
const HARNESS = "../../test/stores/databases.js";
const BATCH = 500;

interface Database {
  readonly name: string;
  start(): Promise<{ url: string; stop(): Promise<void> }>;
  fresh(url: string): Promise<string>;
}

interface Sides {
  readonly shared: Engine;
  readonly disk: Engine;
  readonly steps: Step[];
  readonly bare: Bare;
}

type Method = "lookup" | "runQuery" | "commit";

interface Job {
  readonly method: Method;
  readonly request: Uint8Array;
  readonly check: (reply: Uint8Array) => void;
}

function job<M extends Method>(method: M, message: Input<M>, check: (reply: Output<M>) => void): Job {
  const { input, output }: { input: DescMessage; output: DescMessage } = Datastore.method[method];
  const request = toBinary(input, create(input, { ...message, projectId: PROJECT }));
  return { method, request, check: (reply) => check(fromBinary(output, reply) as Output<M>) };
}

function putting(items: readonly Item[]): Job {
  const mutations = items.map((item) => upsert(entityOf(item)));
  return job("commit", { mode: Mode.NON_TRANSACTIONAL, mutations }, ({ mutationResults }) =>
    expectSame("The number of mutation results", mutationResults.length, items.length),
  );
}

/** Each with how often to run it, and its nth job. Commits overwrite every property, so they come last. */
function subjects(dataset: Dataset): [name: string, count: number, make: (n: number) => Job][] {
  const overwriting = (size: number) => (n: number) =>
    putting(new Random(n).pickSeveral(size, dataset.items).map(({ id }) => itemOf(id, size + n)));
  function getting(n: number): Job {
    const item = new Random(n).pick(dataset.items);
    return job("lookup", { keys: [keyOf(item.id)] }, (reply) => expectLookup(reply, [entityOf(item)]));
  }
  function querying(n: number): Job {
    const least = (new Random(n).fraction() * MAX_PRICE) / 2;
    const question: Question = { where: [["price", ">=", least]], order: "price", limit: 20 };
    const queryType = { case: "query", value: queryOf(question) } as const;
    return job("runQuery", { partitionId: PARTITION, queryType }, ({ batch }) =>
      dataset.check(question, entitiesIn(batch?.entityResults ?? [])),
    );
  }
  return [
    ["get", 4000, getting],
    ["query of 20", 1500, querying],
    ["commit of 1", 1500, overwriting(1)],
    [`commit of ${BATCH}`, 16, overwriting(BATCH)],
  ];
}

/** Gives the milliseconds of the shared engine and of the bare driver. */
async function race(
  { shared, disk, steps, bare }: Sides,
  { method, request, check }: Job,
  n: number,
): Promise<number[]> {
  await disk[method](request, new Call());
  const recorded = steps.splice(0);
  let reply = "";
  const entrants = [
    async () => (reply = await shared[method](request, new Call())),
    async () => {
      for (const step of recorded) await step(bare);
    },
  ];
  const elapsed = [0, 0];
  for (const i of [n % 2, 1 - (n % 2)]) {
    const start = performance.now();
    await entrants[i]!();
    elapsed[i] = performance.now() - start;
  }
  check(toBuffer(reply));
  return elapsed;
}

export async function* stores(settings: Settings): AsyncIterable<Finding> {
  const dataset = new Dataset(settings.entities[0]!);
  const { DATABASES } = (await import(HARNESS)) as { DATABASES: Database[] };
  for (const database of DATABASES) {
    const server = await database.start();
    const folder = mkdtempSync(join(settings.dir, "kindred-bench-"));
    const opened: { close(): Promise<void> }[] = [];
    const keep = <T extends { close(): Promise<void> }>(thing: T): T => (opened.push(thing), thing);
    try {
      const disk = keep(await openEngine({ store: folder }));
      const shared = keep(await openEngine({ store: await database.fresh(server.url) }));
      const bare = keep(await BARE[database.name]!(await database.fresh(server.url)));
      const sides = { shared, disk, steps: recordRows(disk.indexes.store), bare };
      for (let i = 0; i < dataset.size; i += BATCH) await race(sides, putting(dataset.items.slice(i, i + BATCH)), 0);

      for (const [name, count, make] of subjects(dataset)) {
        const samples: number[][] = [];
        for (const n of times(count, (n) => n)) samples.push(await race(sides, make(n), n));
        // The first half warms up.
        const typical = (side: number): number => 1000 * median(samples.slice(count / 2).map((pair) => pair[side]!));
        yield judge(
          `${database.name}, ${name}`,
          [
            ["Kindred", typical(0), "µs"],
            ["bare driver", typical(1), "µs"],
          ],
          "at most",
          2,
        );
      }
    } finally {
      await Promise.all(opened.map((thing) => thing.close()));
      await server.stop();
      rmSync(folder, { recursive: true, force: true });
    }
  }
}
