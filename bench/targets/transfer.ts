// The target `transfer`: batched commits fill one disk store, and its export is imported into another and exported again.
import { createHash } from "node:crypto";
import { join } from "node:path";
import { readLog } from "../../src/transfer/managed/log.js";
import { readSetMetadata } from "../../src/transfer/managed/metadata.js";
import { PROJECT } from "../client/client.js";
import { Refusal } from "../failure.js";
import { commitAll, upsert } from "../load/data.js";
import { expectSame } from "../model/expect.js";
import { entityOf, itemOf } from "../model/item.js";
import { times } from "../model/random.js";
import { Child, scratchFolder } from "../servers/child.js";
import { KINDRED, kindred } from "../servers/contenders.js";
import { withServers, type Server } from "../servers/server.js";
import { residentBytes, startCpuClock } from "../servers/usage.js";
import type { Settings } from "../settings.js";
import { judge, megabytes, type Figure, type Finding, type Target } from "./finding.js";

/** So that the default --large-entities makes an export of 1 GB. */
const ENTITIES_PER_LARGE_ENTITY = 1.83;
const LIMIT_BYTES = 512e6;
const POLL_MS = 200;

interface Step {
  readonly seconds: number;
  readonly serverSeconds: number | undefined;
  /** Peaks of resident memory: the command's, and the server's so far. */
  readonly commandBytes: number | undefined;
  readonly serverBytes: number | undefined;
}

interface Round {
  readonly entities: number;
  readonly bytes: number;
  readonly commits: Step;
  readonly import: Step;
  readonly export: Step;
}

async function timed({ pid }: Server, work: () => Promise<number | void>): Promise<Step> {
  const [start, cpu] = [performance.now(), startCpuClock(pid)];
  const commandBytes = (await work()) ?? undefined;
  const seconds = (performance.now() - start) / 1000;
  return { seconds, serverSeconds: cpu(), commandBytes, serverBytes: residentBytes(pid, "VmHWM") };
}

/** Gives the command's peak of resident memory, as last seen. */
async function command({ hostPort }: Server, ...args: string[]): Promise<number | undefined> {
  const child = new Child(process.execPath, [KINDRED, ...args, "--host-port", hostPort, "--project", PROJECT]);
  let peak: number | undefined;
  const watch = setInterval(() => (peak = residentBytes(child.pid, "VmHWM") ?? peak), POLL_MS);
  const ending = await child.ended;
  clearInterval(watch);
  await child.stop();
  if (!ending.startsWith("It ended with 0.")) throw new Refusal(`kindred ${args[0]}`, ending);
  return peak;
}

/** It hashes the records, not the files: two exports of the same entities may cut their shards in different places. */
async function contentOf(folder: string): Promise<{ bytes: number; hash: string }> {
  const set = join(folder, "all_namespaces", "all_kinds");
  const hash = createHash("sha1");
  let bytes = 0;
  for (const shard of await readSetMetadata(join(set, "all_namespaces_all_kinds.export_metadata"))) {
    for await (const records of readLog(join(set, shard), (read) => (bytes += read))) {
      for (const record of records) hash.update(record, "latin1");
    }
  }
  return { bytes, hash: hash.digest("hex") };
}

async function measure(entities: number, settings: Settings): Promise<Round> {
  const scratch = scratchFolder(settings.dir);
  const [first, second] = [join(scratch.path, "first"), join(scratch.path, "second")];
  const onServer = <T>(work: (server: Server) => Promise<T>): Promise<T> =>
    withServers(settings.transport, async (start) => work(await start(kindred("disk", settings))));
  try {
    const commits = await onServer(async (server) => {
      const ids = times(entities, (i) => i + 1);
      const step = await timed(server, () => commitAll(server.client, ids, (id) => upsert(entityOf(itemOf(id)))));
      await command(server, "export", first);
      return step;
    });
    const steps = await onServer(async (server) => ({
      import: await timed(server, () => command(server, "import", first)),
      export: await timed(server, () => command(server, "export", second)),
    }));
    const { bytes, hash } = await contentOf(first);
    expectSame("The hash of the second export's entities", (await contentOf(second)).hash, hash);
    return { entities, bytes, commits, ...steps };
  } finally {
    scratch.remove();
  }
}

function* findingsOf(direction: "import" | "export", large: Round, small: Round): Generator<Finding> {
  const { seconds, serverSeconds, commandBytes, serverBytes } = large[direction];
  const size = ({ bytes }: Round): string => `${(bytes / 1e6).toPrecision(4)} MB`;
  const subject = `${direction} of ${size(large)}`;
  const perEntity = (label: string, cpu: number | undefined): Figure => [
    label,
    cpu && (cpu / large.entities) * 1e6,
    "µs",
  ];
  const rates = [
    [direction, large.entities / seconds, "entities/s"],
    ["batched commits", large.entities / large.commits.seconds, "entities/s"],
    perEntity("server CPU an entity", serverSeconds),
    perEntity("of commits", large.commits.serverSeconds),
  ] as const;
  yield judge(`${subject}, rate`, rates, "at least", 0.7);
  const limit = megabytes("limit", LIMIT_BYTES);
  yield judge(`${subject}, server`, [megabytes("peak", serverBytes), limit], "at most", 1);
  yield judge(`${subject}, command`, [megabytes("peak", commandBytes), limit], "at most", 1);
  const durations = [
    [size(large), seconds, "s"],
    [size(small), small[direction].seconds, "s"],
  ] as const;
  yield judge(`${direction}, ten times the data`, durations, "at most", 12);
}

export const transfer: Target = async function* (settings) {
  const entities = Math.ceil((settings.largeEntities * ENTITIES_PER_LARGE_ENTITY) / 10);
  const small = await measure(entities, settings);
  const large = await measure(10 * entities, settings);
  yield* findingsOf("import", large, small);
  yield* findingsOf("export", large, small);
};
