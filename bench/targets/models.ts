import { orThrow } from "../failure.js";
import { compare } from "../load/compare.js";
import { median } from "../load/statistics.js";
import { expectSame } from "../model/expect.js";
import { BATCH, idsFrom, JOBS, STORED } from "../models/jobs.js";
import { kindredModels, loadKindred, productModel } from "../models/kindred.js";
import { type Library, product } from "../models/library.js";
import { googleClient, gstoreNode } from "../models/rivals.js";
import { kindred } from "../servers/contenders.js";
import { type Server, withServers } from "../servers/server.js";
import type { Settings } from "../settings.js";
import { type Finding, judge } from "./finding.js";
import { timeBareNode } from "./ready.js";

const PROJECT = "bench";
const STARTS_PER_ROUND = 5;
const DATABASES_PER_START = 10;

export async function* models(settings: Settings): AsyncIterable<Finding> {
  for (const store of settings.stores) {
    yield* await withServers("grpc", async (start) => {
      const server = await start(kindred(store, settings));
      const libraries: Library[] = [];
      try {
        libraries.push(await kindredModels(server.hostPort, PROJECT), await googleClient(server.hostPort, PROJECT));
        if (settings.gstore) libraries.push(gstoreNode(server.hostPort, PROJECT, settings.gstore));
        return await race(libraries, server, store, settings);
      } finally {
        await Promise.all(libraries.map((library) => library.close()));
      }
    });
  }
}

/** Judges the first library against each of the others. */
async function race(libraries: Library[], server: Server, store: string, settings: Settings): Promise<Finding[]> {
  for (let first = 1; first <= STORED; first += BATCH) {
    await libraries[0]!.putBatch(idsFrom(first, BATCH).map((id) => product(id)));
  }
  const findings: Finding[] = [];
  for (const job of JOBS) {
    const entrants = libraries.map((library) => ({
      server,
      prepare: () => job.workload(library, settings.concurrency),
    }));
    const [ours, ...rivals] = (await compare(entrants, settings)).map(orThrow);
    for (const [i, theirs] of rivals.entries()) {
      const figures = [
        ["Kindred", ours!.rate, "/s"],
        [libraries[i + 1]!.name, theirs.rate, "/s"],
        ["our CPU", ours!.clientCpuUs, "µs"],
        ["their CPU", theirs.clientCpuUs, "µs"],
        ["server CPU", ours!.serverCpuUs, "µs"],
      ] as const;
      findings.push(judge(`${store}, ${job.subject}`, figures, "at least", job.goal));
    }
  }
  return findings;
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
  for (let start = 0; start < rounds * STARTS_PER_ROUND; start++) {
    bare.push(await timeBareNode());
    for (let i = 0; i < DATABASES_PER_START; i++) {
      const began = performance.now();
      await test();
      tests.push(performance.now() - began);
    }
  }
  const figures = [
    ["open, put, query, close", median(tests), "ms"],
    ["node -e 0", median(bare), "ms"],
    ["the first in a process", tests[0], "ms"],
  ] as const;
  yield judge("memory", figures, "at most", 0.05);
}
