import type { JsonObject } from "@bufbuild/protobuf";
import type { Operations } from "../../protocol/bill.js";
import type { Call } from "../../protocol/call.js";
import type { ExplainMetrics } from "../../protocol/generated/opaque/google/datastore/v1/query_profile_pb.js";
import type { Explanation } from "./api.js";

/** Adds up what the batches of one page took. */
export class Explainer {
  readonly #bills: Operations[] = [];
  #milliseconds = 0;

  async watch<Reply>(call: Call, runBatch: () => Promise<Reply>): Promise<Reply> {
    const started = performance.now();
    const reply = await runBatch();
    this.#milliseconds += performance.now() - started;
    if (call.bill) this.#bills.push(call.bill);
    return reply;
  }

  /** `metrics` are the last batch's, if the request asked for them. */
  explain(metrics: ExplainMetrics | undefined): Explanation | undefined {
    if (!metrics) return undefined;
    const describe = ({ properties, query_scope }: JsonObject): string =>
      `${properties as string}${query_scope === "Includes ancestors" ? " with ancestors" : ""}`;
    const stats = this.#bills.length === 1 ? metrics.executionStats?.debugStats : undefined;
    const sum = (count: (bill: Operations) => number): number => this.#bills.reduce((n, bill) => n + count(bill), 0);
    const total = (table: keyof Operations): { reads: number; small: number } => ({
      reads: sum((bill) => bill[table].reads),
      small: sum((bill) => bill[table].small),
    });
    return {
      indexes: metrics.planSummary?.indexesUsed.map(describe) ?? [],
      scanned: stats && { indexRows: Number(stats.index_entries_scanned), entities: Number(stats.documents_scanned) },
      milliseconds: this.#milliseconds,
      operations: { classic: total("classic"), current: total("current") },
    };
  }
}
