import { median } from "../load/statistics.js";
import { Child } from "../servers/child.js";
import { kindred } from "../servers/contenders.js";
import type { Contender } from "../servers/server.js";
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

async function timeStart(contender: Contender): Promise<number> {
  const began = performance.now();
  const running = await contender.start();
  const elapsed = performance.now() - began;
  await running.stop();
  return elapsed;
}

export async function* ready(settings: Settings): AsyncIterable<Finding> {
  const bare: number[] = [];
  const stores = settings.stores.map((store) => ({
    contender: kindred(store, { ...settings, env }),
    times: [] as number[],
  }));
  for (let i = 0; i <= settings.rounds * STARTS_PER_ROUND; i++) {
    bare.push(await timeBareNode());
    for (const { contender, times } of stores) times.push(await timeStart(contender));
  }
  // The first start of each only warms the file cache.
  const typical = (times: number[]): number => median(times.slice(1));
  for (const { contender, times } of stores) {
    yield judge(
      contender.name,
      [
        ["ready", typical(times), "ms"],
        ["node -e 0", typical(bare), "ms"],
      ],
      "at most",
      3,
    );
  }
}
