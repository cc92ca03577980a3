import type { Figures } from "../load/runner.js";
import { median } from "../load/statistics.js";
import { expectSame } from "../model/expect.js";
import { type Job, jobNamed, JOBS, SHAPE_JOBS } from "../models/jobs.js";
import { loadKindred, productModel } from "../models/kindred.js";
import { type LibraryName, LibraryProcess, type Setup } from "../models/library-process.js";
import { product } from "../models/library.js";
import { scratchFolder } from "../servers/child.js";
import { kindred, type Store } from "../servers/contenders.js";
import type { Settings } from "../settings.js";
import { type Finding, judge, type Target } from "./finding.js";
import { timeBareNode } from "./ready.js";

/** The tests' harness, which starts the cache servers. It has no types. */
const HARNESS = "../../test/caches/servers.js";

interface CacheServer {
  readonly url: string;
  stop(): Promise<void>;
}

const STARTS_PER_ROUND = 5;
const DATABASES_PER_START = 10;

type Medians = (figure: keyof Figures) => number | undefined;

export const models: Target = (settings) => besideRivals(settings, JOBS, settings.gstore);
export const modelShapes: Target = (settings) => besideRivals(settings, SHAPE_JOBS);

async function* besideRivals(settings: Settings, jobs: readonly Job[], gstore?: string): AsyncIterable<Finding> {
  const names: LibraryName[] = ["Kindred", "@google-cloud/datastore"];
  if (gstore) names.push("gstore-node");
  const setups = Object.fromEntries(names.map((library) => [library, { library, gstore }]));
  for (const store of settings.stores) {
    for await (const [{ subject, goal }, ours, ...rivals] of measure(settings, store, setups, jobs)) {
      for (const [i, theirs] of rivals.entries()) {
        const figures = [
          ["Kindred", ours("rate"), "/s"],
          [names[i + 1]!, theirs("rate"), "/s"],
          ["our CPU", ours("clientCpuUs"), "µs"],
          ["their CPU", theirs("clientCpuUs"), "µs"],
          ["server CPU", ours("serverCpuUs"), "µs"],
        ] as const;
        yield judge(`${store}, ${subject}`, figures, "at least", goal);
      }
    }
  }
}

/** The library in process and with each shared cache, beside its plain use of a server. Gets find their entity cached. */
export async function* modelSetups(settings: Settings): AsyncIterable<Finding> {
  const { startCacheServer } = (await import(HARNESS)) as { startCacheServer: (kind: string) => Promise<CacheServer> };
  const jobs = ["get 1", "get 100", "get a blob of 900 kB", "put 1", "put 100"].map(jobNamed);
  for (const store of settings.stores) {
    const folder = scratchFolder(settings.dir);
    const caches: CacheServer[] = [];
    try {
      for (const kind of ["memcached", "redis"]) caches.push(await startCacheServer(kind));
      const setups = {
        "over gRPC": {},
        "in process": { store: store === "memory" ? store : folder.path },
        "cache in memory": { cache: "memory" },
        memcached: { cache: caches[0]!.url },
        Redis: { cache: caches[1]!.url },
      };
      const names = Object.keys(setups);
      for await (const [{ subject }, plain, ...others] of measure(settings, store, setups, jobs)) {
        for (const [i, other] of others.entries()) {
          const figures = [
            [names[i + 1]!, other("rate"), "/s"],
            [names[0]!, plain("rate"), "/s"],
            ["CPU", other("clientCpuUs"), "µs"],
            ["CPU over gRPC", plain("clientCpuUs"), "µs"],
          ] as const;
          yield { subject: `${store}, ${subject}`, figures };
        }
      }
    } finally {
      await Promise.all(caches.map((cache) => cache.stop()));
      folder.remove();
    }
  }
}

/** Starts a server, and a process for each setup. Gives each job with the medians of each setup. */
async function* measure(
  settings: Settings,
  store: Store,
  setups: Readonly<Record<string, Partial<Setup>>>,
  jobs: readonly Job[],
): AsyncIterable<[Job, Medians, ...Medians[]]> {
  const server = await kindred(store, settings).start();
  const libraries = Object.keys(setups).map((name) => new LibraryProcess(name));
  try {
    for (const [i, library] of libraries.entries()) {
      const setup = setups[library.name]!;
      await library.order({ type: "open", library: "Kindred", hostPort: server.hostPort, ...setup });
      if (i === 0 || setup.store) await library.order({ type: "populate" });
    }
    for (const job of jobs) {
      const [first, ...rest] = (await race(libraries, job.subject, server.pid, settings)).map(
        (rounds): Medians =>
          (figure) =>
            median(rounds.map((round) => round[figure] ?? NaN)) || undefined,
      );
      yield [job, first!, ...rest];
    }
  } finally {
    await Promise.all(libraries.map((library) => library.stop()));
    await server.stop();
  }
}

/** Gives each library's rounds. They take turns, and a different one goes first each time. */
async function race(
  libraries: readonly LibraryProcess[],
  job: string,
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
