import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { TASK_NAMESPACE } from "../../src/protocol/tasks.js";
import { PROJECT } from "../client/client.js";
import { orThrow, WrongAnswer } from "../failure.js";
import { compare } from "../load/compare.js";
import { commitAll, committing, type Mutation, upsert } from "../load/data.js";
import { median } from "../load/statistics.js";
import { together } from "../load/workload.js";
import { expectSame } from "../model/expect.js";
import { entityOf, itemOf } from "../model/item.js";
import { times } from "../model/random.js";
import { scratchFolder } from "../servers/child.js";
import { kindred } from "../servers/contenders.js";
import { type Server, withServers } from "../servers/server.js";
import { startCpuClock } from "../servers/usage.js";
import type { Settings } from "../settings.js";
import { type Finding, judge } from "./finding.js";

const QUEUE_FILE = "queue:\n- name: default\n  rate: 1000000/s\n  bucket_size: 500\n  max_concurrent_requests: 200\n";
export const QUEUE = `projects/${PROJECT}/locations/here/queues/default`;
export const BODY = JSON.stringify({ user: "ann", post: 5629499534213120 });
const PATIENCE_MS = 600_000;
const IDLE_SECONDS = 5;
/** Rates of one program differ by this much from round to round. */
const SAME = 0.9;

/** A loopback handler that answers 200, and counts distinct tasks. */
class Handler {
  readonly server = createServer((request, response) => {
    this.#names.add(String(request.headers["x-appengine-taskname"]));
    this.#requests++;
    request.resume().on("end", () => response.end());
    if (this.#names.size === this.#expected) this.server.emit("all");
  });
  #names = new Set<string>();
  #requests = 0;
  #expected = 0;

  async receive(count: number, start: () => Promise<unknown>): Promise<void> {
    [this.#names, this.#requests, this.#expected] = [new Set(), 0, count];
    const all = once(this.server, "all", { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
      throw new WrongAnswer(`Only ${this.#names.size} of ${count} tasks were delivered.`);
    });
    await Promise.all([all, start()]);
    expectSame("The number of deliveries", this.#requests, count);
  }
}

/** In any other namespace it is an entity like any other. */
export function outbox(delay: number, namespaceId = TASK_NAMESPACE): Mutation {
  const key = { partitionId: { projectId: PROJECT, namespaceId }, path: [{ kind: "Outbox" }] };
  const properties = {
    url: { valueType: { case: "stringValue", value: "/work" } },
    body: { valueType: { case: "stringValue", value: BODY } },
    delay: { valueType: { case: "doubleValue", value: delay } },
  } as const;
  return { operation: { case: "insert", value: { key, properties } } };
}

const add = ({ client }: Server, count: number, delay = 0): Promise<void> =>
  commitAll(
    client,
    times(count, () => delay),
    (seconds) => outbox(seconds),
  );

async function control({ hostPort }: Server, action: string): Promise<void> {
  const url = `http://${hostPort}/v2/${QUEUE}:${action}`;
  expectSame(`The status of ${action}`, (await fetch(url, { method: "POST" })).status, 200);
}

async function fill(server: Server, count: number): Promise<void> {
  await control(server, "pause");
  await add(server, count);
}

/** Times a queue that has been filled, from its resumption to the last delivery. */
async function drain(server: Server, handler: Handler, count: number): Promise<[rate: number, cpuUs: number]> {
  const [cpu, start] = [startCpuClock(server.pid), performance.now()];
  await handler.receive(count, () => control(server, "resume"));
  return [count / ((performance.now() - start) / 1000), (cpu()! / count) * 1e6];
}

/** Each lane overwrites one entity with other values, a commit at a time. */
async function commitRate(server: Server, settings: Settings): Promise<number> {
  const rewriting = (id: number) =>
    times(2, (version) => committing(server.client, [upsert(entityOf(itemOf(id + 1, version)))]));
  const [figures] = await compare(
    [{ server, prepare: () => ({ lanes: times(settings.concurrency, rewriting) }) }],
    settings,
  );
  return orThrow(figures!).rate;
}

async function idlePercent({ pid }: Server): Promise<number | undefined> {
  const cpu = startCpuClock(pid);
  await sleep(IDLE_SECONDS * 1000);
  const seconds = cpu();
  return seconds === undefined ? undefined : (seconds / IDLE_SECONDS) * 100;
}

export async function* tasks(settings: Settings): AsyncIterable<Finding> {
  const [count, many] = [settings.entities[0]!, Math.ceil(settings.largeEntities / 10)];
  const handler = new Handler();
  await once(handler.server.listen(0, "127.0.0.1"), "listening");
  const folder = scratchFolder(settings.dir);
  const queueFile = join(folder.path, "queue.yaml");
  writeFileSync(queueFile, QUEUE_FILE);
  const flags = [
    "--queue-file",
    queueFile,
    "--task-target",
    `http://127.0.0.1:${(handler.server.address() as AddressInfo).port}`,
  ];
  try {
    for (const store of settings.stores) {
      yield* await withServers(settings.transport, async (start) => {
        const servers = await Promise.all(times(3, () => start(kindred(store, settings, ...flags))));
        const [fresh, waiting, completed] = servers as [Server, Server, Server];
        const commits = await commitRate(fresh, settings);
        await together<unknown>([
          add(waiting, many, 86_400),
          fill(completed, many).then(() => drain(completed, handler, many)),
        ]);

        // The first round warms up. A different server goes first in each.
        const rounds = servers.map((): [number, number][] => []);
        for (let round = 0; round <= settings.rounds; round++) {
          await together(servers.map((server) => fill(server, count)));
          for (const turn of servers.keys()) {
            const i = (round + turn) % servers.length;
            rounds[i]!.push(await drain(servers[i]!, handler, count));
          }
        }
        const medianOf = (server: number, figure: number): number =>
          median(rounds[server]!.slice(1).map((round) => round[figure]!));
        const rate = (label: string, server: number) => [label, medianOf(server, 0), "/s"] as const;
        const cpu = (server: number) => ["CPU a task", medianOf(server, 1), "µs"] as const;
        const idle = await idlePercent(waiting);
        return [
          judge(store, [rate("dispatch", 0), ["single commits", commits, "/s"], cpu(0)], "at least", 0.25),
          judge(`${store}, ${many} waiting`, [rate("dispatch", 1), rate("with none", 0), cpu(1)], "at least", SAME),
          judge(`${store}, ${many} completed`, [rate("dispatch", 2), rate("with none", 0), cpu(2)], "at least", SAME),
          judge(
            `${store}, idle with ${many} waiting`,
            [
              ["CPU", idle, "%"],
              ["one core", 100, "%"],
            ],
            "at most",
            0.01,
          ),
        ];
      });
    }
  } finally {
    handler.server.close();
    folder.remove();
  }
}
