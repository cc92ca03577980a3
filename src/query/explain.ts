import { fromJson, toBinary, type JsonObject } from "@bufbuild/protobuf";
import { KEY_PROPERTY } from "../data/names.js";
import { withoutFinalKey } from "../index/definition.js";
import { toBytes, type Bytes } from "../protocol/bytes.js";
import { ExplainMetricsSchema } from "../protocol/generated/opaque/google/datastore/v1/query_profile_pb.js";
import type { IndexRange, Plan } from "./plan.js";

export interface Execution {
  readonly results: number;
  readonly milliseconds: number;
  readonly reads: number;
  readonly entitiesScanned: number;
  readonly indexRowsScanned: number;
  readonly entitiesBillable: number;
  readonly indexRowsBillable: number;
  readonly smallOperations: number;
  /** The read that a query costs even if it finds nothing. */
  readonly minimumCost: number;
}

/** The encoded ExplainMetrics. Without `execution` it holds the plan alone. */
export function explain(plan: Plan, execution?: Execution): Bytes {
  const described = plan.ranges.flat().map(describe);
  const indexesUsed = [...new Map(described.map((index) => [JSON.stringify(index), index])).values()];
  const metrics: JsonObject = { planSummary: { indexesUsed } };
  if (execution) metrics.executionStats = statistics(execution);
  return toBytes(toBinary(ExplainMetricsSchema, fromJson(ExplainMetricsSchema, metrics)));
}

function describe({ index }: IndexRange): JsonObject {
  const isComposite = index !== undefined && "columns" in index;
  const columns = [...(isComposite ? withoutFinalKey(index.columns) : index ? [index] : [])];
  if (columns.at(-1)?.name !== KEY_PROPERTY) columns.push({ name: KEY_PROPERTY, descending: false });
  const names = columns.map(
    ({ name, descending }) => `${name === KEY_PROPERTY ? "__name__" : name} ${descending ? "DESC" : "ASC"}`,
  );
  return {
    query_scope: isComposite && index.ancestor ? "Includes ancestors" : "Collection group",
    properties: `(${names.join(", ")})`,
  };
}

function statistics(execution: Execution): JsonObject {
  return {
    resultsReturned: execution.results,
    executionDuration: `${(execution.milliseconds / 1000).toFixed(6)}s`,
    readOperations: execution.reads,
    debugStats: {
      documents_scanned: String(execution.entitiesScanned),
      index_entries_scanned: String(execution.indexRowsScanned),
      billing_details: {
        documents_billable: String(execution.entitiesBillable),
        index_entries_billable: String(execution.indexRowsBillable),
        small_ops: String(execution.smallOperations),
        min_query_cost: String(execution.minimumCost),
      },
    },
  };
}
