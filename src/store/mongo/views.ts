// A view is only a timestamp, so nothing stays open. A router's own idea of the present can miss what was committed through
// another. But every commit writes to the shard of the lanes, so that shard's last timestamp is not before any of them.
import type { Claims, Inquiry, Moment, View } from "../shared/backend.js";
import { Convoy } from "../shared/convoy.js";
import { persist } from "../shared/persist.js";
import type { Database } from "./database.js";
import { Guards } from "./guards.js";
import type { Lanes, Probed } from "./lanes.js";
import type { Notice } from "./notices.js";
import { RowReader } from "./rows.js";

/** After this many probes that found nothing new, the next is expected to find the same. */
const QUIET_PROBES = 3;
/** How far a moment may lag the clock. While nothing is committed, keeping up takes a write. */
const MAX_LAG_MICROS = 1e6;

interface Instant {
  readonly timestamp: bigint;
  readonly rows: RowReader;
  readonly state: ReturnType<Lanes["readAt"]>;
  /** The waits for its notices' transactions, which its readers share. */
  readonly waits: Map<Notice, Promise<unknown>>;
  /** How many probes have found it. */
  probes: number;
}

type Read<T> = (rows: RowReader) => Promise<T>;

export class Views {
  #last: Instant | undefined;
  /** The lanes are known to have come this far. */
  #latest = 0;
  /** It is given the time that a moment must not lag by much, or 0. It gives an instant, and the time that its probe found. */
  readonly #probes = new Convoy<number, readonly [Instant, number]>(
    async (load) => {
      const now = load.reduce((greatest, { item }) => Math.max(greatest, item), 0);
      if (now - this.#latest > MAX_LAG_MICROS) await this.lanes.raise(now);
      const probed = await this.lanes.probe();
      const instant = this.#instantOf(probed);
      instant.probes++;
      this.#latest = probed.latest;
      for (const ticket of load) ticket.resolve([instant, probed.latest]);
    },
    { width: 2, maxWidth: 8 },
  );

  constructor(
    private readonly database: Database,
    private readonly lanes: Lanes,
    private readonly outwait: (notice: Notice) => Promise<unknown>,
  ) {}

  open(inquiry: Inquiry | undefined): View {
    let taking: Promise<readonly [Instant, number]> | undefined;
    let taken: Instant | undefined;
    const read = async <T>(use: Read<T>): Promise<T> => {
      // A timestamp outlives connections and primaries.
      if (taken) return persist(() => use(taken!.rows));
      const guess = this.#guess(use);
      const [instant, probed] = await (taking ??= this.#probes.add(inquiry?.now ?? 0));
      const reading = instant === guess?.instant ? guess.reading : use(instant.rows);
      const [result, { latest, notices }] = await Promise.all([reading, instant.state]);
      [taken, view.latest] = [instant, Math.max(latest, probed)];
      // Not `latest`: that counts commits which were still prepared, and so hidden from a transaction that began after the probe.
      view.moment = { time: probed, catchUp: (scope) => this.#catchUp(instant, notices, scope) };
      return result;
    };
    const view = {
      latest: 0,
      moment: undefined as Moment | undefined,
      get: (...args: Parameters<View["get"]>) => read((rows) => rows.get(...args)),
      scan: (...args: Parameters<View["scan"]>) => read((rows) => rows.scan(...args)),
      close() {},
    };
    return view;
  }

  #catchUp({ waits }: Instant, notices: readonly Notice[], scope: Claims | undefined): Promise<unknown> | undefined {
    if (notices.length === 0) return undefined;
    const guards = new Guards(scope);
    const rivals = notices.filter(({ needs }) => guards.conflictWith(needs));
    for (const notice of rivals.filter((rival) => !waits.has(rival))) {
      waits.set(
        notice,
        this.outwait(notice).finally(() => waits.delete(notice)),
      );
    }
    return rivals.length > 0 ? Promise.all(rivals.map((notice) => waits.get(notice)!)) : undefined;
  }

  /** While nothing is being written, a read need not wait for the probe. It counts only if the probe agrees. */
  #guess<T>(use: Read<T>): { instant: Instant; reading: Promise<T> } | undefined {
    const instant = this.#last;
    if (!instant || instant.probes <= QUIET_PROBES) return undefined;
    const reading = use(instant.rows);
    reading.catch(() => {});
    return { instant, reading };
  }

  #instantOf({ latest, operationTime, $clusterTime }: Probed): Instant {
    const timestamp = operationTime.toBigInt();
    if (this.#last?.timestamp === timestamp) return this.#last;
    // The driver does not carry the cluster's time from one router to another, which would refuse a time that it has not seen.
    const snapshot = {
      readConcern: { level: "snapshot", atClusterTime: operationTime },
      ...($clusterTime && { $clusterTime }),
    };
    const rows = new RowReader((command, wantsMore) =>
      this.database.find({ ...command, ...snapshot }, undefined, wantsMore),
    );
    const state = this.lanes.readAt(snapshot, latest);
    state.catch(() => (this.#last = undefined));
    return (this.#last = { timestamp, rows, state, waits: new Map(), probes: 0 });
  }
}
