import type { ExplainMetrics } from "../../protocol/generated/full/google/datastore/v1/query_profile_pb.js";
import { alignRows } from "../remote/columns.js";
import { printable } from "../remote/text.js";

/** The server gives its figures with the last of a query's batches, for that batch. */
export function describeMetrics({ planSummary, executionStats }: ExplainMetrics, batchCount: number): string[] {
  const indexes = (planSummary?.indexesUsed ?? []) as Record<string, string>[];
  const rows = indexes.map(({ properties = "", query_scope: scope }) => [
    "Index",
    printable(properties) + (scope === "Includes ancestors" ? ", with ancestors" : ""),
  ]);
  if (executionStats) {
    const { debugStats = {}, readOperations, executionDuration: time } = executionStats;
    const scanned = debugStats as Record<string, string>;
    const billing = debugStats.billing_details as Record<string, string> | undefined;
    const milliseconds = time ? Number(time.seconds) * 1000 + time.nanos / 1e6 : 0;
    rows.push(
      ["Index rows read", scanned.index_entries_scanned ?? ""],
      ["Entities read", scanned.documents_scanned ?? ""],
      ["Billed reads", String(readOperations)],
      ["Small operations", billing?.small_ops ?? ""],
      ["Time", `${milliseconds.toFixed(1)} ms`],
    );
  }
  return [...alignRows(rows), ...(batchCount > 1 ? [`The figures are for the last of ${batchCount} batches.`] : [])];
}
