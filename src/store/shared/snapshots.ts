import type { Bytes } from "../../protocol/bytes.js";
import type { Snapshot } from "../store.js";
import type { Timeline } from "../timeline.js";
import { type Backend, refuseRead, type Rows, type Span, type View } from "./backend.js";
import { Convoy } from "./convoy.js";
import { getTogether, singleGets, type Values } from "./gets.js";
import { persist } from "./persist.js";
import { TableReader } from "./table-reader.js";
import { takeView, ViewRows } from "./view-rows.js";

class SharedSnapshot extends TableReader implements Snapshot {
  constructor(
    private readonly view: Rows & Pick<View, "latest" | "close">,
    seekCost: number,
    private readonly notBefore: number,
  ) {
    super(view, seekCost);
  }

  get time(): number {
    return Math.max(this.notBefore, this.view.latest);
  }

  close(): void {
    this.view.close();
  }
}

/** The snapshots of a shared store that wait for no update. */
export class Snapshots {
  readonly #glances: Convoy<readonly Bytes[], Values>;

  constructor(
    private readonly backend: Backend,
    private readonly timeline: Timeline,
  ) {
    this.#glances = new Convoy<readonly Bytes[], Values>(
      (load) => getTogether(load, (keys) => this.#getOnce(keys, Infinity)),
      singleGets(backend.concurrency),
    );
  }

  /** Its first read takes it. */
  lazy(): Snapshot {
    return new SharedSnapshot(this.#rows("call"), this.backend.seekCost, this.timeline.now());
  }

  async take(span: Span, notBefore: number): Promise<Snapshot> {
    const rows = this.#rows(span);
    await rows.take();
    return new SharedSnapshot(rows, this.backend.seekCost, notBefore);
  }

  glance(): Snapshot {
    const glance = {
      latest: 0,
      get: (keys: readonly Bytes[], maxBytes: number): Promise<Values> => {
        glance.get = refuseRead;
        return keys.length === 1 ? this.#glances.add(keys) : this.#getOnce(keys, maxBytes);
      },
      scan: refuseRead,
      close: () => {},
    };
    return new SharedSnapshot(glance, this.backend.seekCost, this.timeline.now());
  }

  #rows(span: Span): ViewRows {
    return new ViewRows(async (read) => {
      const taken = await takeView(this.backend.view(span), read);
      this.timeline.advanceTo(taken[0].latest);
      return taken;
    });
  }

  #getOnce(keys: readonly Bytes[], maxBytes: number): Promise<Values> {
    return persist(() => this.backend.glance(keys, maxBytes));
  }
}
