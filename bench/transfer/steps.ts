// One timed piece of work on a server: batched commits, or a run of the command.
import { PROJECT } from "../client/client.js";
import { Refusal } from "../failure.js";
import { commitAll, upsert } from "../load/data.js";
import { entityOf, itemOf } from "../model/item.js";
import { times } from "../model/random.js";
import { Child } from "../servers/child.js";
import { KINDRED } from "../servers/contenders.js";
import type { Server } from "../servers/server.js";
import { residentBytes, startCpuClock } from "../servers/usage.js";

const POLL_MS = 200;

export interface Step {
  readonly entities: number;
  readonly seconds: number;
  readonly serverSeconds: number | undefined;
  /** Peaks of resident memory: the command's as last seen, and the server's so far. */
  readonly commandBytes?: number | undefined;
  readonly serverBytes: number | undefined;
}

async function timed({ pid }: Server, entities: number, work: () => Promise<void>): Promise<Step> {
  const [start, cpu] = [performance.now(), startCpuClock(pid)];
  await work();
  const seconds = (performance.now() - start) / 1000;
  return { entities, seconds, serverSeconds: cpu(), serverBytes: residentBytes(pid, "VmHWM") };
}

export function commitItems(server: Server, entities: number): Promise<Step> {
  const ids = times(entities, (i) => i + 1);
  return timed(server, entities, () => commitAll(server.client, ids, (id) => upsert(entityOf(itemOf(id)))));
}

/** The last of what the command prints has to hold `expected`, by default the number of entities. */
export async function runCommand(
  server: Server,
  entities: number,
  args: readonly string[],
  expected = `${entities.toLocaleString("en-US")} entities`,
): Promise<Step> {
  let commandBytes: number | undefined;
  const step = await timed(server, entities, async () => {
    const child = new Child(process.execPath, [KINDRED, ...args, "--host-port", server.hostPort, "--project", PROJECT]);
    const watch = setInterval(() => (commandBytes = residentBytes(child.pid, "VmHWM") ?? commandBytes), POLL_MS);
    const ending = await child.ended;
    clearInterval(watch);
    await child.stop();
    if (!ending.startsWith("It ended with 0.") || !ending.includes(expected)) {
      throw new Refusal(`kindred ${args[0]}`, ending);
    }
  });
  return { ...step, commandBytes };
}
