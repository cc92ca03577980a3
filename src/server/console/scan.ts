// Finds entities by values that no index holds, by reading them all. One request reads for a moment and says where it
// stopped, so that the page can show progress and stop.
import { toIndexValue } from "../../data/index-value.js";
import { splitArray, splitEntity, splitValue, Type, type Property, type Value } from "../../data/value.js";
import { decodeUtf8, encodeUtf8, toBytes, type Bytes } from "../../protocol/bytes.js";
import { ValueSchema } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import { QueryResultBatch_MoreResultsType as MoreResults } from "../../protocol/generated/opaque/google/datastore/v1/query_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import { ANYTHING, holds, narrowColumn } from "../../query/intervals.js";
import type { Comparison, Row, ScanCondition, ScanStep } from "./api.js";
import { MAX_PAGE_SIZE, readCount, readCursor, readMessage, writeCursor } from "./input.js";
import { entityQueryOf, readQuestion, runBatch } from "./query.js";
import { rowOf } from "./row.js";
import type { Scope } from "./scope.js";

const STEP_MS = 150;
const BATCH_SIZE = 500;
const MAX_CONDITIONS = 100;
const COMPARISONS: readonly unknown[] = ["=", "!=", "<", "<=", ">", ">="] satisfies Comparison[];

type Test = (properties: readonly Property[]) => boolean;

export async function scan(scope: Scope, body: Record<string, unknown>): Promise<ScanStep> {
  const question = readQuestion(body.request);
  const query = entityQueryOf(question);
  const size = readCount("size", body.size, 1, MAX_PAGE_SIZE);
  const tests = readConditions(body.conditions);
  const rows: Row[] = [];
  const until = performance.now() + STEP_MS;

  for (let startCursor = readCursor(body.cursor) ?? query.startCursor, scanned = 0; ;) {
    const { batch } = await runBatch(scope, question, { ...query, startCursor, limit: BATCH_SIZE });
    const { entityResults, endCursor, moreResults } = batch!;
    const isLastBatch = moreResults === MoreResults.NO_MORE_RESULTS;
    for (const result of entityResults) {
      if (scope.call.isPauseDue()) await scope.call.pause();
      scanned++;
      const { properties } = splitEntity(toBytes(result.entity));
      if (!tests.every((test) => test(properties))) continue;
      rows.push(await rowOf(scope, result));
      const isLast = isLastBatch && result === entityResults.at(-1);
      if (rows.length === size && !isLast) return { rows, scanned, cursor: writeCursor(result.cursor) };
    }
    if (isLastBatch) return { rows, scanned };
    if (performance.now() > until) return { rows, scanned, cursor: writeCursor(endCursor) };
    startCursor = endCursor;
  }
}

function readConditions(json: unknown): Test[] {
  if (!Array.isArray(json) || json.length > MAX_CONDITIONS) {
    throw invalidArgument(`"conditions" must be a list of at most ${MAX_CONDITIONS}.`);
  }
  return (json as (Partial<ScanCondition> | null)[]).map((condition) => {
    const { name, operator, value } = condition ?? {};
    if (typeof name !== "string") throw invalidArgument("A condition needs a property's name.");
    const path = encodeUtf8(name);
    if (operator === "missing") return (properties) => valuesAt(properties, path).length === 0;
    const matches = matcherOf(operator, splitValue(toBytes(readMessage(ValueSchema, value))));
    return (properties) => valuesAt(properties, path).flatMap(elementsOf).some(matches);
  });
}

/** A comparison orders values as an index does, across types too. */
function matcherOf(operator: unknown, operand: Value): (value: Value) => boolean {
  if (operator === "contains") {
    if (operand.type !== Type.string) throw invalidArgument('"contains" needs a string.');
    const fold = ({ content }: Value): string => decodeUtf8(content).toLowerCase();
    const wanted = fold(operand);
    return (value) => value.type === Type.string && fold(value).includes(wanted);
  }
  if (!COMPARISONS.includes(operator)) throw invalidArgument(`Unknown operator ${JSON.stringify(operator)}.`);
  const bound = toIndexValue(operand);
  if (bound === undefined) throw invalidArgument("A condition needs a value that is not an array or an entity.");
  const intervals = narrowColumn(ANYTHING, operator as Comparison, bound, false);
  return (value) => {
    const encoded = toIndexValue(value);
    return encoded !== undefined && holds(intervals, encoded);
  };
}

/** As in an index, a dotted path is a property's own name, or leads into embedded entities. */
function valuesAt(properties: readonly Property[], path: Bytes): Value[] {
  return properties.flatMap(({ name, value }) => {
    if (name === path) return [splitValue(value)];
    if (!path.startsWith(`${name}.`)) return [];
    return elementsOf(splitValue(value))
      .filter(({ type }) => type === Type.entity)
      .flatMap(({ content }) => valuesAt(splitEntity(content).properties, path.slice(name.length + 1)));
  });
}

const elementsOf = (value: Value): Value[] =>
  value.type === Type.array ? splitArray(value.content).map(splitValue) : [value];
