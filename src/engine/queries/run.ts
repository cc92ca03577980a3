import { NEXT } from "../../data/ordering.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import { cursorPrefix } from "../../query/cursor.js";
import { intersection, span } from "../../query/intervals.js";
import { defaultOrder } from "../../query/order.js";
import { planKindless, type Plan } from "../../query/plan.js";
import type { Query } from "../../query/query.js";
import { openRows } from "../../query/scan/open.js";
import { Reading, type Overlay, type Row } from "../../query/scan/source.js";
import { shapeOf } from "../../query/shape.js";
import { isMetadataKind, isStatisticsKind } from "../../query/virtual/kinds.js";
import { rangeOf, walk, type Walk, type Window } from "../../query/window.js";
import type { QueryBill } from "../billing.js";
import type { Context } from "../context.js";
import type { View } from "../view.js";
import { indexAllProperties, planQuery } from "./planning.js";

export const isVirtual = ({ kind }: Query): boolean => isMetadataKind(kind) || isStatisticsKind(kind);

/** One run of a query in a view: from its normal form to a walk over its rows. */
export class QueryRun {
  readonly #started = performance.now();
  #reading: Reading | undefined;

  private constructor(
    private readonly context: Context,
    private readonly view: View,
    private readonly query: Query,
    private readonly window: Window,
    private readonly call: Call,
    readonly plan: Plan,
  ) {}

  static async plan(context: Context, view: View, query: Query, window: Window, call: Call): Promise<QueryRun> {
    const { kind } = query;
    const order = (window.start ?? window.end)?.order;
    let plan: Plan;
    if (kind === undefined) plan = planKindless(query, context.rules);
    // Made-up entities are all in the overlay, so there is no index to scan.
    else if (isVirtual(query))
      plan = { shape: shapeOf(query, order ?? defaultOrder(query), context.rules), ranges: [], composites: [] };
    else plan = await planQuery(context, view, query, kind, order, call);
    return new QueryRun(context, view, query, window, call, plan);
  }

  get indexRowsScanned(): number {
    return this.#reading?.indexRows ?? 0;
  }

  /** With a position appended, this is the cursor that follows it. */
  cursorPrefix(continuing = false): Bytes {
    return cursorPrefix(this.plan.shape.order, this.#origin, continuing);
  }

  get #origin(): Bytes {
    return this.window.start?.origin ?? "";
  }

  /** Offers the window's rows to `take`, as `walk` does, and adds what it saw to the view's transaction. */
  async walk(
    oncePerEntity: boolean,
    take: (rows: readonly Row[], reading: Reading) => number | Promise<number>,
  ): Promise<Walk> {
    const { view, query, window, plan } = this;
    const { from, to } = rangeOf(window, plan.shape.order);
    const overlay = isVirtual(query) ? await this.#virtualEntities() : await view.overlay(query.partition, query.kind);
    const reading = (this.#reading = new Reading(view.snapshot, overlay, this.call));
    const firstFrom = oncePerEntity ? this.#origin : undefined;
    const source = await openRows(plan, reading, { firstFrom, distinctColumns: query.distinctColumns, to });
    const walked = await walk(source, from, window, (rows) => take(rows, reading));
    const seenUntil = walked.end === "rows" ? to : walked.last === undefined ? from : walked.last + NEXT;
    if (!isVirtual(query)) view.noteScan(plan.shape, { from, to: seenUntil }, query.ancestor);
    return walked;
  }

  /** The encoded ExplainMetrics: the plan, and after a walk what it took. */
  async explain(outcome?: { results: number; bill: QueryBill }): Promise<Bytes> {
    const milliseconds = performance.now() - this.#started;
    const { explain } = await import("../../query/explain.js");
    if (!outcome) return explain(this.plan);
    const { results, bill } = outcome;
    return explain(this.plan, {
      results,
      milliseconds,
      reads: bill.total.current.reads,
      entitiesScanned: this.#reading?.entities ?? 0,
      indexRowsScanned: this.indexRowsScanned,
      entitiesBillable: bill.entities,
      indexRowsBillable: bill.indexRows,
      smallOperations: bill.total.current.small,
      minimumCost: bill.minimum,
    });
  }

  async #virtualEntities(): Promise<Overlay> {
    const { context, view, query, window, call } = this;
    const { partition, kind = "" } = query;
    if (isStatisticsKind(kind)) return context.statistics.read(partition, kind, call);
    const { checkMetadataQuery, readMetadata } = await import("../../query/virtual/metadata.js");
    checkMetadataQuery(query);
    const source = {
      get snapshot() {
        return view.snapshot;
      },
      call,
      indexAllProperties: (kind: string) => indexAllProperties(context, view, partition, kind, call),
    };
    const range = intersection(span(this.plan.shape.branches[0]!.paths), rangeOf(window, []));
    return readMetadata(source, query, range, window.offset + window.limit + 1);
  }
}
