// Drives one workload in a closed loop: each lane starts its next operation when its last one has ended.
import { Random } from "../model/random.js";
import { startCpuClock } from "../servers/usage.js";
import { percentile } from "./statistics.js";
import { together, type Check, type Operation, type Workload } from "./workload.js";

const SAMPLE_SIZE = 16;
/** Checking a round's sample stops after this long, but never before the first check. */
const CHECKING_MS = 100;

export interface Figures {
  /** Operations a second. */
  readonly rate: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
  /** The server's CPU time for each operation, where the system tells it. */
  readonly serverCpuUs: number | undefined;
  readonly clientCpuUs: number;
}

interface Tally {
  readonly latencies: number[];
  /** An even sample of the operations' checks. */
  readonly sample: Check[];
  seconds: number;
  /** NaN if it is unknown. */
  serverCpuUs: number;
  clientCpuUs: number;
}

export class Runner {
  /** How many operations each lane has done. It carries over, since a write depends on the one before it. */
  readonly #done: number[];
  readonly #random = new Random();

  constructor(
    private readonly workload: Workload,
    private readonly pid: number | undefined,
  ) {
    this.#done = workload.lanes.map(() => 0);
  }

  /** Runs and checks every distinct operation once. It must come before the rounds. */
  async verify(): Promise<void> {
    const { workload } = this;
    const seen = new Set<Operation>();
    await workload.restock?.();
    for (const step of workload.lanes[0]!.keys()) {
      const fresh = workload.lanes.map((lane) => lane[step]!).filter((next) => !seen.has(next) && seen.add(next));
      for (const check of await together(fresh.map((operation) => operation()))) check();
      await workload.audit?.();
    }
  }

  async round(seconds: number): Promise<Figures> {
    const tally: Tally = { latencies: [], sample: [], seconds: 0, serverCpuUs: 0, clientCpuUs: 0 };
    do {
      if (this.workload.restock) {
        await this.workload.restock();
        this.#done.fill(0);
      }
      await this.#timedWindow(seconds - tally.seconds, tally);
      await this.workload.audit?.();
    } while (tally.seconds < seconds);

    const deadline = performance.now() + CHECKING_MS;
    for (const check of tally.sample) {
      check();
      if (performance.now() > deadline) break;
    }
    const count = tally.latencies.length;
    return {
      rate: count / tally.seconds,
      p50Ms: percentile(tally.latencies, 50),
      p99Ms: percentile(tally.latencies, 99),
      serverCpuUs: Number.isNaN(tally.serverCpuUs) ? undefined : tally.serverCpuUs / count,
      clientCpuUs: tally.clientCpuUs / count,
    };
  }

  async #timedWindow(seconds: number, tally: Tally): Promise<void> {
    const { lanes, restock } = this.workload;
    const serverCpu = startCpuClock(this.pid);
    const clientCpu = process.cpuUsage();
    const start = performance.now();
    const deadline = start + seconds * 1000;

    const drive = async (operations: readonly Operation[], lane: number): Promise<void> => {
      const last = restock ? operations.length : Infinity;
      let ended: number;
      do {
        const began = performance.now();
        const check = await operations[this.#done[lane]!++ % operations.length]!();
        ended = performance.now();
        const count = tally.latencies.push(ended - began);
        const slot = count <= SAMPLE_SIZE ? count - 1 : this.#random.below(count);
        if (slot < SAMPLE_SIZE) tally.sample[slot] = check;
      } while (ended < deadline && this.#done[lane]! < last);
    };
    await together(lanes.map(drive));

    tally.seconds += (performance.now() - start) / 1000;
    const { user, system } = process.cpuUsage(clientCpu);
    tally.clientCpuUs += user + system;
    tally.serverCpuUs += (serverCpu() ?? NaN) * 1e6;
  }
}
