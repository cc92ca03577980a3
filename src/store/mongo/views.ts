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

const PROBE = { find: LOCKS, filter: { _id: 0 }, readConcern: LATEST };

interface Instant {
  readonly readConcern: { readonly level: "snapshot"; readonly atClusterTime: Timestamp };
  /** The greatest time of the lanes. */
  readonly latest: Promise<number>;
}

export class Views {
  #last: Instant | undefined;
  readonly #present = new Convoy<void, Instant>(
    async (load) => {
      const { operationTime } = await this.database.run<{ operationTime: Timestamp }>(PROBE);
      const instant = this.#instantAt(operationTime);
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
    let taken: RowReader | undefined;
    const read = async <T>(use: (rows: RowReader) => Promise<T>): Promise<T> => {
      // A timestamp outlives connections and primaries.
      if (taken) return persist(() => use(taken!));
      const instant = await (taking ??= this.#present.add());
      const rows = this.#rowsAt(instant);
      const [result, latest] = await Promise.all([use(rows), instant.latest]);
      [taken, view.latest] = [rows, latest];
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

  #rowsAt({ readConcern }: Instant): RowReader {
    return new RowReader((command, wantsMore) => this.database.find({ ...command, readConcern }, undefined, wantsMore));
  }

  #instantAt(atClusterTime: Timestamp): Instant {
    if (this.#last?.readConcern.atClusterTime.equals(atClusterTime)) return this.#last;
    const readConcern = { level: "snapshot", atClusterTime } as const;
    const latest = this.lanes.read(readConcern).then(({ latest }) => latest);
    latest.catch(() => (this.#last = undefined));
    return (this.#last = { readConcern, latest });
  }
}
