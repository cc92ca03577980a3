// Validates a structured query, and works out the order that it implies.
import { checkName, isReserved, KEY_PROPERTY } from "../data/names.js";
import type { Rules } from "../data/rules.js";
import type { Column } from "../index/definition.js";
import { compareBytes, encodeUtf8 } from "../protocol/bytes.js";
import {
  PropertyOrder_Direction as Direction,
  type Query as QueryMessage,
} from "../protocol/generated/opaque/google/datastore/v1/query_pb.js";
import { invalidArgument } from "../protocol/status.js";
import { checkQuerySize, normaliseFilter, readPropertyName, type NormalFilter, type QueryScope } from "./filter.js";
import type { Condition, Query } from "./query.js";

/** Distinct names in the order of their bytes. */
export function sortedNames(names: readonly string[]): readonly string[] {
  return names.length < 2 ? names : [...new Set(names)].sort((a, b) => compareBytes(encodeUtf8(a), encodeUtf8(b)));
}

/** `aggregated` are properties whose values the caller will read from the rows. */
export function normalise(message: QueryMessage, scope: QueryScope, aggregated: readonly string[] = []): Query {
  const { partition, rules } = scope;
  const kind = readKind(message);
  const filter = normaliseFilter(message.filter, scope);
  checkQuerySize(filter.size + message.order.length);
  const conditions = filter.branches.flat();
  const projection = readProjection(message, conditions);
  const distinct = readDistinct(message);
  const inequalities = readInequalities(conditions, rules);
  const isFixed = (name: string): boolean => hasOneValue(name, filter);
  const explicitOrder = readOrder(message, isFixed, rules);

  if (kind === undefined) checkKindless(conditions, explicitOrder, [...projection, ...distinct, ...aggregated]);
  const first = explicitOrder[0]?.name;
  if (first !== undefined && inequalities.length > 0 && !inequalities.includes(first)) {
    throw invalidArgument(
      `inequality filter property and first sort order must be the same: ${inequalities[0]} and ${first}`,
    );
  }
  if (projection.length > 0 && aggregated.some((name) => !projection.includes(name))) {
    throw invalidArgument("Aggregations over a projection query can use only its projected properties.");
  }

  const varying = distinct.filter((name) => !isFixed(name));
  const ranged = [
    inequalities.filter((name) => name !== KEY_PROPERTY),
    inequalities.filter((name) => name === KEY_PROPERTY),
  ];
  const leading = rules.distinctLeadsOrder ? [varying, ...ranged] : [...ranged, varying];
  const impliedOrder = imply([...leading, [...projection, ...aggregated]], explicitOrder, rules);
  const order = [...explicitOrder, ...impliedOrder.flat()];
  const stray = order.slice(0, varying.length).find(({ name }) => !varying.includes(name));
  if (stray) {
    throw invalidArgument(`All group by properties must be ordered before any others, but ${stray.name} comes first.`);
  }

  // A range that holds one value sorts alike both ways, so an index may have it in either direction.
  const last = explicitOrder.at(-1);
  if (last && isPointRange(last.name, filter)) impliedOrder.unshift(explicitOrder.splice(-1));

  const resultType = projection.length > 0 ? "projection" : message.projection.length > 0 ? "keys" : "full";
  const distinctColumns = distinct.length > 0 ? varying.length : undefined;
  const { ancestor, branches } = filter;
  return { partition, kind, ancestor, branches, explicitOrder, impliedOrder, projection, resultType, distinctColumns };
}

function readKind({ kind }: QueryMessage): string | undefined {
  if (kind.length > 1) throw invalidArgument("multiple kinds not supported");
  if (kind[0]) checkName(encodeUtf8(kind[0].name), "kind", true);
  return kind[0]?.name;
}

function readNames(names: string[], what: string): string[] {
  if (names.length > 100) throw invalidArgument(`A query can ${what} 100 properties at most.`);
  if (names.length > 1 && new Set(names).size < names.length) {
    throw invalidArgument(`Cannot ${what} a property multiple times.`);
  }
  const reserved = names.find((name) => name !== KEY_PROPERTY && isReserved(name));
  if (reserved) throw invalidArgument(`Cannot ${what} the reserved property ${reserved}.`);
  return names;
}

function readProjection(message: QueryMessage, conditions: readonly Condition[]): string[] {
  const names = message.projection.map(({ property }) => readPropertyName(property, "A projection"));
  const projection = readNames(names, "project").filter((name) => name !== KEY_PROPERTY);
  if (conditions.some(({ name, operator }) => operator === "=" && projection.includes(name))) {
    throw invalidArgument("Cannot use projection on a property with an equality filter.");
  }
  return projection;
}

function readDistinct(message: QueryMessage): string[] {
  return readNames(
    message.distinctOn.map((property) => readPropertyName(property, "distinct_on")),
    "group by",
  );
}

function readInequalities(conditions: readonly Condition[], rules: Rules): readonly string[] {
  const names = sortedNames(conditions.filter(({ operator }) => operator !== "=").map(({ name }) => name));
  if (names.length <= rules.maxInequalityProperties) return names;
  throw invalidArgument(
    `Cannot have inequality filters on multiple properties: [${names.join(", ")}]. ` +
      (rules.maxInequalityProperties === 1
        ? "Only one inequality filter per query is supported."
        : `The maximum is ${rules.maxInequalityProperties} properties.`),
  );
}

/** Whether equality filters give a property the same value in every result, so that an order on it says nothing. */
function hasOneValue(name: string, { branches, listed }: NormalFilter): boolean {
  if (listed.includes(name)) return false;
  const on = branches.map((conditions) => conditions.filter((condition) => condition.name === name));
  const values = on.map((conditions) => conditions.map(({ value }) => value).join(""));
  return (
    values[0] !== "" && values.every((x) => x === values[0]) && on.flat().every(({ operator }) => operator === "=")
  );
}

function isPointRange(name: string, { branches }: NormalFilter): boolean {
  const bounds = branches.flat().filter((condition) => condition.name === name);
  const operators = bounds.map(({ operator }) => operator).sort();
  return branches.length === 1 && operators.join() === "<=,>=" && bounds[0]!.value === bounds[1]!.value;
}

function readOrder(message: QueryMessage, isFixed: (name: string) => boolean, rules: Rules): Column[] {
  const order: Column[] = [];
  let decided = message.order.length > 0 && rules.keyEndsOrder && isFixed(KEY_PROPERTY);
  for (const { property, direction } of message.order) {
    const name = readPropertyName(property, "A sort order");
    if (!(direction in Direction)) throw invalidArgument(`The sort order on ${name} has no known direction.`);
    if (decided || isFixed(name) || order.some((column) => column.name === name)) continue;
    order.push({ name, descending: direction === Direction.DESCENDING });
    decided = rules.keyEndsOrder && name === KEY_PROPERTY;
  }
  return order;
}

/** The groups of columns that follow the explicit order. Each property comes once, where it is first named. */
function imply(groups: readonly (readonly string[])[], explicit: readonly Column[], rules: Rules): Column[][] {
  const follows = rules.impliedOrdersFollow && (explicit.at(-1)?.descending ?? false);
  const placed = explicit.map(({ name }) => name);
  const implied: Column[][] = [];
  for (const group of groups) {
    const names = sortedNames(group.filter((name) => !placed.includes(name)));
    if (names.length === 0) continue;
    placed.push(...names);
    implied.push(names.map((name) => ({ name, descending: follows && name !== KEY_PROPERTY })));
  }
  return implied;
}

function checkKindless(conditions: readonly Condition[], order: readonly Column[], read: readonly string[]): void {
  const filtered = conditions.find(({ name }) => name !== KEY_PROPERTY);
  if (filtered) throw invalidArgument(`kind is required for filter: ${filtered.name}`);
  if (order.some(({ name, descending }) => name !== KEY_PROPERTY || descending)) {
    throw invalidArgument(`kind is required for all orders except ${KEY_PROPERTY} ascending`);
  }
  const property = read.find((name) => name !== KEY_PROPERTY);
  if (property) throw invalidArgument(`kind is required for projecting or aggregating a property: ${property}`);
}
