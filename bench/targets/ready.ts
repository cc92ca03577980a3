import { expectAbsent } from "../load/data.js";
import { median } from "../load/statistics.js";
import { itemOf } from "../model/item.js";
import { Child } from "../servers/child.js";
import { command, kindred } from "../servers/contenders.js";
import { withServers, type Contender } from "../servers/server.js";
import type { Settings } from "../settings.js";
import { judge, type Finding } from "./finding.js";

/** A start is short and noisy, so a round has several. */
const STARTS_PER_ROUND = 5;

// Either variable can add more to the start of any Node program than Kindred does, and so flatter the ratio.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined, NODE_OPTIONS: undefined };

export async function timeBareNode(): Promise<number> {
  const began = performance.now();
  const child = new Child(process.execPath, ["-e", "0"], { env });
  await child.ended;
  const elapsed = performance.now() - began;
  await child.stop();
  return elapsed;
}

/** Milliseconds to the ready line, and to the answer to a Lookup that is sent at once. */
function timeStart(contender: Contender): Promise<[ready: number, answered: number]> {
  return withServers("grpc", async (start) => {
    const began = performance.now();
    const { client } = await start(contender);
    const ready = performance.now() - began;
    await expectAbsent(client, [itemOf(1)]);
    return [ready, performance.now() - began];
  });
}

export async function* ready(settings: Settings): AsyncIterable<Finding> {
  const bare: number[] = [];
  const entrants = [
    ...settings.stores.map((store) => kindred(store, { ...settings, env })),
    ...(settings.server ?? []).map(({ name, template }) => command(name, template, settings)),
  ].map((contender) => ({ contender, times: [] as [number, number][] }));
  for (let i = 0; i <= settings.rounds * STARTS_PER_ROUND; i++) {
    bare.push(await timeBareNode());
    for (const { contender, times } of entrants) times.push(await timeStart(contender));
  }
  // The first start of each only warms the file cache.
  const typical = (times: number[]): number => median(times.slice(1));
  for (const { contender, times } of entrants) {
    const figures = [
      ["ready", typical(times.map(([ready]) => ready)), "ms"],
      ["node -e 0", typical(bare), "ms"],
      ["first answer", typical(times.map(([, answered]) => answered)), "ms"],
    ] as const;
    const subject = contender.name;
    yield contender.origin === "kindred" ? judge(subject, figures, "at most", 2) : { subject, figures };
  }
}
