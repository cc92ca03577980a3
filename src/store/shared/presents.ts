// Reads of the present that know their time. A view comes with a moment, which says whether any commit in flight that
// matters to the read could still get a time before it. Mostly none could. Otherwise the read waits, and takes another view.
import type { Bytes } from "../../protocol/bytes.js";
import type { Present } from "../store.js";
import type { Timeline } from "../timeline.js";
import { type Backend, type Claims, refuseRead, type Span, type View } from "./backend.js";
import { Convoy, type Ticket } from "./convoy.js";
import { singleGets, type Values } from "./gets.js";
import { TableReader } from "./table-reader.js";
import { type Read, type Taken, takeView, ViewRows } from "./view-rows.js";

interface SingleGet {
  readonly key: Bytes;
  readonly scope: Claims | undefined;
}

class SharedPresent extends TableReader implements Present {
  constructor(
    private readonly view: ViewRows,
    seekCost: number,
    public exactTime: number,
  ) {
    super(view, seekCost);
  }

  get time(): number {
    return Math.max(this.exactTime, this.view.latest);
  }

  take(): Promise<void> {
    return this.view.take();
  }

  close(): void {
    this.view.close();
  }
}

export class Presents {
  readonly #singleGets: Convoy<SingleGet, Taken<Values>>;

  constructor(
    private readonly backend: Backend,
    private readonly timeline: Timeline,
  ) {
    this.#singleGets = new Convoy<SingleGet, Taken<Values>>(
      (load) => this.#getTogether(load),
      singleGets(backend.concurrency),
    );
  }

  open(scope: Claims | undefined, isOneGet: boolean): Present {
    const rows = new ViewRows(async (read) => {
      let taken = await (isOneGet ? this.#takeForGet(scope, read) : takeView(this.#view("call", [scope]), read));
      const moment = taken[0].moment!;
      const catchingUp = moment.catchUp(scope);
      if (catchingUp) {
        taken[0].close();
        await catchingUp;
        taken = await takeView(this.backend.view("call"), read);
      }
      present.exactTime = moment.time;
      this.timeline.advanceTo(Math.max(moment.time, taken[0].latest));
      return taken;
    });
    const present = new SharedPresent(rows, this.backend.seekCost, this.timeline.now());
    return present;
  }

  #view(span: Span, scopes: readonly (Claims | undefined)[]): View {
    return this.backend.view(span, { scopes, now: this.timeline.now() });
  }

  async #takeForGet<T>(scope: Claims | undefined, read: Read<T>): Promise<Taken<T>> {
    let view: View | undefined;
    const result = await read({
      get: async (keys, maxBytes) => {
        const taken = await (keys.length === 1
          ? this.#singleGets.add({ key: keys[0]!, scope })
          : takeView(this.#view("get", [scope]), (rows) => rows.get(keys, maxBytes)));
        view = taken[0];
        return taken[1];
      },
      scan: refuseRead,
    });
    return [view!, result];
  }

  /** A view for one get holds nothing, so all can have it and close it. */
  async #getTogether(load: readonly Ticket<SingleGet, Taken<Values>>[]): Promise<void> {
    const keys = load.map(({ item }) => item.key);
    const scopes = load.map(({ item }) => item.scope);
    const [view, values] = await takeView(this.#view("get", scopes), (rows) => rows.get(keys, Infinity));
    load.forEach((ticket, i) => ticket.resolve([view, [values[i]]]));
  }
}
