// A view is only a timestamp, so nothing stays open. A router's own idea of the present can miss what was committed through
// another. But every commit writes to the shard of the lanes, so that shard's last timestamp is not before any of them.
import type { Timestamp } from "mongodb";
import type { View } from "../shared/backend.js";
import { Convoy } from "../shared/convoy.js";
import { persist } from "../shared/persist.js";
import { LATEST, type Database } from "./database.js";
import type { Lanes } from "./lanes.js";
import { RowReader } from "./rows.js";
import { LOCKS } from "./schema.js";

/** It finds nothing. Its reply has the shard's last timestamp. */
const PROBE = { find: LOCKS, filter: { _id: -1 }, readConcern: LATEST };
/** After this many probes that found nothing new, the next is expected to find the same. */
const QUIET_PROBES = 3;

interface Probed {
  readonly operationTime: Timestamp;
}

interface Instant {
  readonly timestamp: bigint;
  readonly rows: RowReader;
  /** The greatest time of the lanes. */
  readonly latest: Promise<number>;
  /** How many probes have found it. */
  probes: number;
}

type Read<T> = (rows: RowReader) => Promise<T>;

export class Views {
  #last: Instant | undefined;
  readonly #present = new Convoy<void, Instant>(
    async (load) => {
      const instant = this.#instantOf(await this.database.run<Probed>(PROBE));
      instant.probes++;
      for (const ticket of load) ticket.resolve(instant);
    },
    { width: 2, maxWidth: 8 },
  );

  constructor(
    private readonly database: Database,
    private readonly lanes: Lanes,
  ) {}

  open(): View {
    let taking: Promise<Instant> | undefined;
    let taken: Instant | undefined;
    const read = async <T>(use: Read<T>): Promise<T> => {
      // A timestamp outlives connections and primaries.
      if (taken) return persist(() => use(taken!.rows));
      const guess = this.#guess(use);
      const instant = await (taking ??= this.#present.add());
      const reading = instant === guess?.instant ? guess.reading : use(instant.rows);
      const [result, latest] = await Promise.all([reading, instant.latest]);
      [taken, view.latest] = [instant, latest];
      return result;
    };
    const view = {
      latest: 0,
      get: (...args: Parameters<View["get"]>) => read((rows) => rows.get(...args)),
      scan: (...args: Parameters<View["scan"]>) => read((rows) => rows.scan(...args)),
      close() {},
    };
    return view;
  }

  /** While nothing is being written, a read need not wait for the probe. It counts only if the probe agrees. */
  #guess<T>(use: Read<T>): { instant: Instant; reading: Promise<T> } | undefined {
    const instant = this.#last;
    if (!instant || instant.probes <= QUIET_PROBES) return undefined;
    const reading = use(instant.rows);
    reading.catch(() => {});
    return { instant, reading };
  }

  #instantOf({ operationTime }: Probed): Instant {
    const timestamp = operationTime.toBigInt();
    if (this.#last?.timestamp === timestamp) return this.#last;
    const readConcern = { level: "snapshot", atClusterTime: operationTime };
    const rows = new RowReader((command, wantsMore) =>
      this.database.find({ ...command, readConcern }, undefined, wantsMore),
    );
    const latest = this.lanes.read(readConcern).then(({ latest }) => latest);
    latest.catch(() => (this.#last = undefined));
    return (this.#last = { timestamp, rows, latest, probes: 0 });
  }
}
