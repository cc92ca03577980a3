import { toJson } from "@bufbuild/protobuf";
import { EntitySchema } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import {
  ExplainMetricsSchema,
  type ExplainMetrics,
} from "../../protocol/generated/full/google/datastore/v1/query_profile_pb.js";
import { stringifyExactly } from "../../protocol/json.js";
import { printable } from "../remote/text.js";
import type { Batch } from "./batches.js";
import { print } from "./stdout.js";

/**
 * Prints an array with one entity a line, or with `explain` an object that holds it. After a failure the array stays
 * open, so that no reader takes a part for the whole.
 */
export async function printJson(batches: AsyncIterable<Batch>, explain: boolean): Promise<void> {
  let opening = explain ? '{"results": [' : "[";
  let count = 0;
  let metrics: ExplainMetrics | undefined;
  for await (const batch of batches) {
    const lines = batch.entities.map(
      (entity) => `${count++ > 0 ? "," : ""}\n${printable(stringifyExactly(toJson(EntitySchema, entity)))}`,
    );
    await print(opening + lines.join(""));
    opening = "";
    metrics = batch.metrics;
  }
  await print(count > 0 ? "\n]" : "]");
  if (!explain) return;
  await print(
    `,\n"explainMetrics": ${printable(JSON.stringify(metrics ? toJson(ExplainMetricsSchema, metrics) : {}))}}`,
  );
}
