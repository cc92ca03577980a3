// From a view to the requests that fill it.
import type { Page, PageRequest, ScanCondition, ScanRequest, ScanStep } from "../../src/server/console/api.js";
import { post } from "../lib/http.js";
import { KEY_PROPERTY, needsScan, operandOf, OPERATORS, type Filter } from "./filters.js";
import type { View } from "./view.js";

/** Equal for two views that ask the same, whatever page or entity they show. */
export const questionOf = ({ partition, kind, filters, order, isScan, gql }: View): string =>
  JSON.stringify([partition, gql ?? [kind, filters, order, isScan]]);

function queryRequest(view: View, filters: readonly Filter[]): object {
  const { partition, kind, order, gql } = view;
  const place = { projectId: partition.projectId, databaseId: partition.databaseId, partitionId: partition };
  if (gql !== undefined) return { ...place, gqlQuery: { queryString: gql, allowLiterals: true } };

  const propertyFilters = filters.map((filter) => {
    const { label, op } = OPERATORS[filter.operator];
    if (needsScan(filter)) throw new Error(`“${label}” needs a scan, since no index can answer it.`);
    return { propertyFilter: { property: { name: filter.name }, op, value: operandOf(filter, partition) } };
  });
  const query = {
    kind: kind === undefined ? [] : [{ name: kind }],
    filter: filters.length > 1 ? { compositeFilter: { op: "AND", filters: propertyFilters } } : propertyFilters[0],
    order: order && [{ property: { name: order.name }, direction: order.descending ? "DESCENDING" : "ASCENDING" }],
  };
  return { ...place, query };
}

export async function fetchPage(view: View, signal: AbortSignal): Promise<Page> {
  const { size, cursor, position } = view;
  const request = { ...queryRequest(view, view.filters), explainOptions: { analyze: true } };
  return post("kindred/console/page", { request, size, cursor, position } satisfies PageRequest, signal);
}

export async function fetchCount(view: View, signal: AbortSignal): Promise<number> {
  const request = queryRequest(view, view.filters);
  return (await post<{ count: number }>("kindred/console/count", { request }, signal)).count;
}

/** Filters on the key narrow what is read. The others are tested on each entity. */
export async function fetchScanStep(
  view: View,
  cursor: string | undefined,
  size: number,
  signal: AbortSignal,
): Promise<ScanStep> {
  const onKey = view.filters.filter(({ name }) => name === KEY_PROPERTY);
  const conditions = view.filters
    .filter((filter) => !onKey.includes(filter))
    .map((filter) => ({ name: filter.name, operator: filter.operator, value: operandOf(filter, view.partition) }));
  const request = queryRequest({ ...view, order: undefined }, onKey);
  const body: ScanRequest = { request, conditions: conditions as ScanCondition[], size, cursor };
  return post("kindred/console/scan", body, signal);
}
