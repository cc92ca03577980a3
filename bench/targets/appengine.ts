import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { messageOf, SetupError } from "../../src/protocol/status.js";
import { Calls, type Pair } from "../appengine/calls.js";
import { HttpConnection } from "../client/http.js";
import { putItems } from "../load/data.js";
import { sharing } from "../load/workload.js";
import { Dataset } from "../model/dataset.js";
import { times } from "../model/random.js";
import { KINDRED, kindred } from "../servers/contenders.js";
import { withServers } from "../servers/server.js";
import type { Settings } from "../settings.js";
import { comparePair, judge, type Finding } from "./finding.js";

const VARIANTS = 256;
const BATCH = 50;
const CLIENTS = "node_modules/.cache/kindred-clients";

const pathOf = (relative: string): string => fileURLToPath(new URL(`../../${relative}`, import.meta.url));

/** Reads come first, while the entities are as the dataset has them. */
function rowsOf({ get, query, put, cacheGet, cacheSet, addTasks }: Calls): [name: string, Pair, size: number][] {
  const bothSizes = (name: string, pair: Pair): [string, Pair, number][] => [
    [name, pair, 1],
    [`${name} of ${BATCH}`, pair, BATCH],
  ];
  return [
    ...bothSizes("get", get),
    ["query", query, 1],
    ...bothSizes("memcache get", cacheGet),
    ...bothSizes("put", put),
    ...bothSizes("memcache set", cacheSet),
    ...bothSizes("task add", addTasks),
  ];
}

export async function* appengine(settings: Settings): AsyncIterable<Finding> {
  const dataset = new Dataset(settings.entities[0]!);
  const items = dataset.items.slice(0, VARIANTS);
  for (const store of settings.stores) {
    yield* await withServers("protobuf", async (start) => {
      const server = await start(kindred(store, settings));
      await putItems(server.client, dataset.items);
      const connection = new HttpConnection(server.hostPort, "application/octet-stream");
      const calls = new Calls(connection, server.client, dataset);
      const findings: Finding[] = [];
      try {
        (await calls.cacheSet(items)[0]())();
        for (const [name, pairOf, size] of rowsOf(calls)) {
          const pairs = times(Math.ceil(items.length / size), (i) => pairOf(items.slice(i * size, (i + 1) * size)));
          const entrant = (side: 0 | 1) => ({
            server,
            prepare: () =>
              sharing(
                pairs.map((pair) => pair[side]),
                1,
              ),
          });
          const [own, v1] = await comparePair(entrant(0), entrant(1), settings);
          const figures = [
            ["/rpc_http p50", own.p50Ms * 1000, "µs"],
            ["v1 p50", v1.p50Ms * 1000, "µs"],
            ["/rpc_http CPU", own.serverCpuUs, "µs"],
            ["v1 CPU", v1.serverCpuUs, "µs"],
          ] as const;
          findings.push(judge(`${store}, ${name}`, figures, "at most", 1.3));
        }
      } finally {
        connection.close();
      }
      return findings;
    });
  }
}

/** Runs a program under `kindred exec`, with the libraries that `npm run test:clients` installs. Gives its lines' words. */
async function timingsOf(
  program: string[],
  options: { cwd?: string; env?: NodeJS.ProcessEnv } = {},
): Promise<string[][]> {
  const command = [KINDRED, "exec", "--appengine", "--", ...program];
  const { stdout } = await promisify(execFile)(process.execPath, command, options).catch((error: unknown) => {
    throw new SetupError(`Cannot time App Engine's library. Has npm run test:clients run? ${messageOf(error)}`);
  });
  return stdout
    .trim()
    .split("\n")
    .map((line) => line.split(" "));
}

export async function* appenginePython({ entities, seconds, rounds }: Settings): AsyncIterable<Finding> {
  const script = [pathOf("clients/appengine/time_query.py"), `${entities[0]}`, `${seconds * rounds}`];
  for (const [stub, own] of await timingsOf([pathOf(`${CLIENTS}/venv/bin/python`), "-B", ...script])) {
    const figures = [
      ["Google's stub", Number(stub), "ms"],
      ["Kindred", Number(own), "ms"],
    ] as const;
    yield judge("memory", figures, "at least", 20);
  }
}

export async function* appengineGo({ entities, seconds, rounds }: Settings): AsyncIterable<Finding> {
  const program = ["go", "run", "./appengine-timing", `${entities[0]}`, `${seconds * rounds}s`];
  const env = { ...process.env, GOMODCACHE: pathOf(`${CLIENTS}/go`), GOFLAGS: "-modcacherw -trimpath -buildvcs=false" };
  for (const [name, own, v1] of await timingsOf(program, { cwd: pathOf("clients/go"), env })) {
    const figures = [
      ["App Engine's library p50", Number(own), "µs"],
      ["Cloud client p50", Number(v1), "µs"],
    ] as const;
    yield judge(`memory, ${name}`, figures, "at most", 1.3);
  }
}
