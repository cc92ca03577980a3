import { attempt, Failure } from "../failure.js";
import type { Server } from "../servers/server.js";
import { Runner, type Figures } from "./runner.js";
import { median } from "./statistics.js";
import type { Workload } from "./workload.js";

export interface Pace {
  readonly rounds: number;
  /** The length of a round. */
  readonly seconds: number;
  /** Seconds of load before the first round. */
  readonly warmUp: number;
}

export interface Entrant {
  readonly server: Server;
  prepare(): Workload | Promise<Workload>;
}

interface Progress {
  workload?: Workload;
  runner?: Runner;
  failure?: Failure;
  readonly rounds: Figures[];
}

/**
 * Gives each entrant's medians, or its first failure. Rounds are interleaved, and each begins with a different
 * entrant, so that a change in the machine's speed falls on all alike.
 */
export async function compare(entrants: readonly Entrant[], pace: Pace): Promise<(Figures | Failure)[]> {
  const all = entrants.map((): Progress => ({ rounds: [] }));
  const step = async (progress: Progress, work: () => Promise<unknown>): Promise<void> => {
    const outcome = await attempt(work);
    if (outcome instanceof Failure) progress.failure ??= outcome;
  };

  for (const [i, entrant] of entrants.entries()) {
    const progress = all[i]!;
    await step(progress, async () => {
      progress.workload = await entrant.prepare();
      progress.runner = new Runner(progress.workload, entrant.server.pid);
      await progress.runner.verify();
      await progress.runner.round(pace.warmUp);
    });
  }
  for (let round = 0; round < pace.rounds; round++) {
    for (const i of all.keys()) {
      const progress = all[(round + i) % all.length]!;
      const { runner, failure, rounds } = progress;
      if (!failure) await step(progress, async () => rounds.push(await runner!.round(pace.seconds)));
    }
  }
  for (const progress of all) await step(progress, async () => progress.workload?.cleanUp?.());
  return all.map(({ failure, rounds }) => failure ?? medians(rounds));
}

function medians(rounds: readonly Figures[]): Figures {
  const of = (name: keyof Figures): number => median(rounds.map((round) => round[name]!));
  return {
    rate: of("rate"),
    p50Ms: of("p50Ms"),
    p99Ms: of("p99Ms"),
    serverCpuUs: rounds.every(({ serverCpuUs }) => serverCpuUs !== undefined) ? of("serverCpuUs") : undefined,
    clientCpuUs: of("clientCpuUs"),
  };
}
