// The database, and the web server, that one of a pattern's examples runs against. Neither outlives it.
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { EntityCache } from "../../cache/entity-cache.js";
import { openCache } from "../../cache/open-cache.js";
import { Partition } from "../../data/partition.js";
import { Connection } from "../../models/session/connection.js";
import { run } from "../../models/session/run-session.js";
import { TaskLink } from "../../models/tasks/handlers.js";
import { wallMicros } from "../../protocol/clock.js";
import type { Scratch } from "../../trace/patterns/library.js";
import { openInstance } from "../instance.js";

const PROJECT = "patterns";
const MAX_TASK_ROUNDS = 10;

export async function withScratch<T>(sharedCache: boolean, work: (scratch: Scratch) => Promise<T>): Promise<T> {
  const slots = sharedCache ? await openCache("memory") : undefined;
  const instance = await openInstance({ store: "memory", mode: "classic", manualTasks: true, traceMib: 0 });
  const { engine, datastore, tasks } = instance;
  const connection = new Connection({
    datastore,
    partition: new Partition(PROJECT, "", ""),
    clock: wallMicros,
    peer: "embedded",
    mode: "classic",
    cache: slots && new EntityCache(slots),
  });
  const link = new TaskLink(connection, tasks);
  const servers: Server[] = [];
  try {
    return await work({
      request: (work) => run(connection, work),
      lag: () => engine.holdWrites(),
      declareIndex: async (index) => engine.indexes.settle(await engine.indexes.create(PROJECT, index)),
      async runTasks() {
        await link.queues();
        const outcomes: string[] = [];
        for (let round = 0; round < MAX_TASK_ROUNDS; round++) {
          const reports = await (await tasks.load()).runDue();
          if (reports.length === 0) break;
          for (const { outcome } of reports) outcomes.push(outcome.error === undefined ? "succeeded" : "failed");
        }
        return outcomes;
      },
      async slowServer(ms) {
        const server = createServer((_, response) => setTimeout(() => response.end("ok"), ms));
        servers.push(server.listen(0, "127.0.0.1"));
        await once(server, "listening");
        const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
        // The first fetch of a process loads its code, which would count against the first example.
        await (await fetch(origin)).text();
        return origin;
      },
    });
  } finally {
    for (const server of servers) server.close().closeAllConnections();
    await Promise.all([instance.close(), slots?.close()]);
  }
}
