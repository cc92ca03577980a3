import type { Figures } from "../load/runner.js";
import { median } from "../load/statistics.js";
import { expectSame } from "../model/expect.js";
import { JOBS } from "../models/jobs.js";
import { loadKindred, productModel } from "../models/kindred.js";
import { type LibraryName, LibraryProcess } from "../models/library-process.js";
import { product } from "../models/library.js";
import { kindred } from "../servers/contenders.js";
import type { Settings } from "../settings.js";
import { type Finding, judge } from "./finding.js";
import { timeBareNode } from "./ready.js";

const STARTS_PER_ROUND = 5;
const DATABASES_PER_START = 10;

export async function* models(settings: Settings): AsyncIterable<Finding> {
  const { gstore } = settings;
  const names: LibraryName[] = ["Kindred", "@google-cloud/datastore"];
  if (gstore) names.push("gstore-node");
  for (const store of settings.stores) {
    const server = await kindred(store, settings).start();
    const { hostPort, pid } = server;
    const libraries = names.map((name) => new LibraryProcess(name));
    try {
      for (const library of libraries) await library.order({ type: "open", library: library.name, hostPort, gstore });
      await libraries[0]!.order({ type: "populate" });
      for (const [job, { subject, goal }] of JOBS.entries()) {
        const rounds = await race(libraries, job, pid, settings);
        const of = (library: number, figure: keyof Figures): number | undefined =>
          median(rounds[library]!.map((round) => round[figure] ?? NaN)) || undefined;
        for (let rival = 1; rival < names.length; rival++) {
          const figures = [
            ["Kindred", of(0, "rate"), "/s"],
            [names[rival]!, of(rival, "rate"), "/s"],
            ["our CPU", of(0, "clientCpuUs"), "µs"],
            ["their CPU", of(rival, "clientCpuUs"), "µs"],
            ["server CPU", of(0, "serverCpuUs"), "µs"],
          ] as const;
          yield judge(`${store}, ${subject}`, figures, "at least", goal);
        }
      }
    } finally {
      await Promise.all(libraries.map((library) => library.stop()));
      await server.stop();
    }
  }
}

/** Gives each library's rounds. They take turns, and a different one goes first each time. */
async function race(
  libraries: readonly LibraryProcess[],
  job: number,
  serverPid: number | undefined,
  { concurrency, warmUp, rounds, seconds }: Settings,
): Promise<Figures[][]> {
  for (const library of libraries) {
    await library.order({ type: "prepare", job, concurrency, serverPid });
    await library.order({ type: "round", seconds: warmUp });
  }
  const figures = libraries.map((): Figures[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const turn of libraries.keys()) {
      const i = (round + turn) % libraries.length;
      figures[i]!.push((await libraries[i]!.order({ type: "round", seconds }))!);
    }
  }
  return figures;
}

/** A database is timed with a put, a query and its closing, since opening puts off much of the work. */
export async function* testDatabase({ rounds }: Settings): AsyncIterable<Finding> {
  const library = await loadKindred();
  const Product = productModel(library);
  const test = library.withDatabase(async () => {
    await Product.put(product(1).values);
    expectSame("The number of products", (await Product.query().all()).length, 1);
  });
  const bare: number[] = [];
  const tests: number[] = [];
  const empty: number[] = [];
  for (let start = 0; start < rounds * STARTS_PER_ROUND; start++) {
    bare.push(await timeBareNode());
    for (let i = 0; i < DATABASES_PER_START; i++) {
      tests.push(await time(test));
      empty.push(await time(library.withDatabase(() => {})));
    }
  }
  const figures = [
    ["open, put, query, close", median(tests), "ms"],
    ["node -e 0", median(bare), "ms"],
    ["open, close", median(empty), "ms"],
  ] as const;
  yield judge("memory", figures, "at most", 0.05);
}

async function time(work: () => Promise<void>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}
