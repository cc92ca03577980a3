// Gets a query its plan, and on the way has the indexes built that it lacks.
import type { Partition } from "../../data/partition.js";
import { isBinding } from "../../index/catalogue.js";
import { describeIndex } from "../../index/definition.js";
import { formatIndexEntry } from "../../index/file/format.js";
import type { Call } from "../../protocol/call.js";
import { StatusError } from "../../protocol/status.js";
import { chooseShape, undeclaredIndex } from "../../query/needs.js";
import type { Order } from "../../query/order.js";
import { plan, unbuiltBuiltIn, type Obstacle, type Plan } from "../../query/plan.js";
import type { Query } from "../../query/query.js";
import type { Context } from "../context.js";
import type { View } from "../view.js";

/** Production refuses a query at once while its index builds. Small builds end so soon that a short wait is kinder. */
const BUILD_PATIENCE_MS = 2000;

/** May move the view to a newer snapshot. */
export async function planQuery(
  context: Context,
  view: View,
  query: Query,
  kind: string,
  cursorOrder: Order | undefined,
  call: Call,
): Promise<Plan> {
  const { rules, requireIndexes } = context;
  const { isBrowsing } = call;
  const indexFile = isBrowsing || call.rights !== "all" ? undefined : context.indexFile;
  for (;;) {
    const indexes = await context.indexes.catalogue.of(view.snapshot, query.partition, kind);
    const shape = chooseShape(query, kind, indexes, rules, cursorOrder);
    const undeclared = requireIndexes || indexFile ? undeclaredIndex(query, kind, shape, indexes, rules) : undefined;
    if (undeclared && requireIndexes) {
      throw new StatusError(
        "FAILED_PRECONDITION",
        `no matching index found. recommended index is:\n${formatIndexEntry(undeclared)}`,
      );
    }
    if (!undeclared || !(await indexFile?.add(undeclared))) {
      const outcome = plan(query, kind, shape, indexes);
      if (!("type" in outcome)) {
        for (const [index, suffixLength] of isBrowsing ? [] : outcome.composites)
          await context.indexes.noteUse(index, suffixLength);
        return outcome;
      }
      await view.refresh(() => overcome(context, query.partition, outcome, call));
    } else await view.refresh();
    call.throwIfAbandoned();
  }
}

/** May move the view to a newer snapshot. */
export async function indexAllProperties(
  context: Context,
  view: View,
  partition: Partition,
  kind: string,
  call: Call,
): Promise<void> {
  if ((await context.indexes.catalogue.of(view.snapshot, partition, kind)).hasBuiltIn()) return;
  await view.refresh(() => overcome(context, partition, unbuiltBuiltIn(kind), call));
}

async function overcome(
  { indexes, requireIndexes }: Context,
  partition: Partition,
  obstacle: Obstacle,
  call: Call,
): Promise<void> {
  if (obstacle.type === "unbuilt") {
    const { definition, origin } = obstacle;
    if (origin === "automatic" && call.rights === "reading") {
      throw new StatusError(
        "FAILED_PRECONDITION",
        `no matching index found, and a read-only token builds none. recommended index is:\n${formatIndexEntry(definition)}`,
      );
    }
    return call.waitFor(indexes.buildOwn(partition, definition, origin));
  }
  const { index } = obstacle;
  const built = indexes.settle(index);
  if (!requireIndexes || !isBinding(index)) return call.waitFor(built);
  if (!(await call.waitUpTo(built, BUILD_PATIENCE_MS))) {
    throw new StatusError(
      "FAILED_PRECONDITION",
      `The index for this query is not ready to serve. ${describeIndex(index)} is still being built.`,
    );
  }
}
