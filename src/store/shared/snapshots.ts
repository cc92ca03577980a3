import type { Bytes } from "../../protocol/bytes.js";
import type { Range, Row, ScanOptions, Snapshot } from "../store.js";
import type { Timeline } from "../timeline.js";
import type { Backend, Rows, Span, View } from "./backend.js";
import { Convoy } from "./convoy.js";
import { getTogether } from "./group-rows.js";
import { persist, unavailable } from "./persist.js";
import { TableReader } from "./table-reader.js";

type Values = (Bytes | undefined)[];

const MAX_GLANCES_TOGETHER = 64;

/** Reads one view. Until a read has succeeded nothing rests on that view, so a failure can be met with another. */
class ViewRows implements Rows {
  #view: View | undefined;
  #first: Promise<unknown> | undefined;
  #isClosed = false;

  constructor(
    private readonly backend: Backend,
    private readonly span: Span,
    private readonly timeline: Timeline,
  ) {}

  get latest(): number {
    return this.#view?.latest ?? 0;
  }

  get(keys: readonly Bytes[], maxBytes: number): Promise<Values> {
    return this.#read((view) => view.get(keys, maxBytes));
  }

  scan(range: Range, limit: number, options: ScanOptions): Promise<Row[]> {
    return this.#read((view) => view.scan(range, limit, options));
  }

  close(): void {
    if (!this.#isClosed) this.#view?.close();
    this.#isClosed = true;
  }

  async #read<T>(read: (view: View) => Promise<T>): Promise<T> {
    if (!this.#first) return (this.#first = persist(() => this.#take(read)));
    if (!this.#view) await this.#first;
    this.#checkOpen();
    try {
      return await read(this.#view!);
    } catch (error) {
      throw unavailable(error);
    }
  }

  async #take<T>(read: (view: View) => Promise<T>): Promise<T> {
    this.#checkOpen();
    const view = this.backend.view(this.span);
    try {
      const result = await read(view);
      this.#checkOpen();
      this.timeline.advanceTo(view.latest);
      this.#view = view;
      return result;
    } catch (error) {
      view.close();
      throw error;
    }
  }

  #checkOpen(): void {
    if (this.#isClosed) throw new Error("A snapshot was read after it was closed.");
  }
}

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

/** The snapshots of a shared store. */
export class Snapshots {
  /** Glances at one key each. They need no budget, so many can share a statement. */
  readonly #glances: Convoy<readonly Bytes[], Values>;

  constructor(
    private readonly backend: Backend,
    private readonly timeline: Timeline,
  ) {
    this.#glances = new Convoy((load) => getTogether(load, (keys) => this.#getOnce(keys, Infinity)), {
      width: backend.concurrency,
      maxWidth: Infinity,
      share: () => 1 / MAX_GLANCES_TOGETHER,
    });
  }

  /** Its first read takes it. */
  lazy(): Snapshot {
    const rows = new ViewRows(this.backend, "call", this.timeline);
    return new SharedSnapshot(rows, this.backend.seekCost, this.timeline.now());
  }

  async take(span: Span, notBefore: number): Promise<Snapshot> {
    const rows = new ViewRows(this.backend, span, this.timeline);
    await rows.get([], Infinity);
    return new SharedSnapshot(rows, this.backend.seekCost, notBefore);
  }

  glance(): Snapshot {
    const refuse = (): Promise<never> => Promise.reject(new Error("A glance is for one get."));
    const glance = {
      latest: 0,
      get: async (keys: readonly Bytes[], maxBytes: number): Promise<Values> => {
        glance.get = refuse;
        const values = await (keys.length === 1 ? this.#glances.add(keys) : this.#getOnce(keys, maxBytes));
        glance.latest = this.timeline.now();
        return values;
      },
      scan: refuse,
      close: () => {},
    };
    return new SharedSnapshot(glance, this.backend.seekCost, this.timeline.now());
  }

  async #getOnce(keys: readonly Bytes[], maxBytes: number): Promise<Values> {
    const rows = new ViewRows(this.backend, "glance", this.timeline);
    const values = await rows.get(keys, maxBytes);
    rows.close();
    return values;
  }
}
