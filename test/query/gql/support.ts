import { fromJson, isMessage, toJson } from "@bufbuild/protobuf";
import { expect } from "vitest";
import {
  AggregationQuerySchema,
  GqlQuerySchema,
  QuerySchema,
} from "../../../src/protocol/generated/full/google/datastore/v1/query_pb.js";
import { StatusError } from "../../../src/protocol/status.js";
import { parseGql } from "../../../src/query/gql/gql.js";

export const partition = { projectId: "demo", databaseId: "db-1", namespaceId: "ns" };

export const int = (n) => ({ integerValue: String(n) });
export const str = (stringValue) => ({ stringValue });
export const array = (...values) => ({ arrayValue: { values } });
export const key = (path, partitionId: object = partition) => ({ keyValue: { partitionId, path } });
export const condition = (name, op, value) => ({ propertyFilter: { property: { name }, op, value } });
export const and = (...filters) => ({ compositeFilter: { op: "AND", filters } });
export const or = (...filters) => ({ compositeFilter: { op: "OR", filters } });

/** Every query may use these, since unused named bindings are no error. */
const namedBindings = {
  c: { cursor: "AQID" },
  d: { cursor: "BAUG" },
  n: { value: int(7) },
  s: { value: str("text") },
  list: { value: array(int(1), int(2)) },
};

export function gqlQuery(queryString, fields = {}) {
  return fromJson(GqlQuerySchema, { queryString, allowLiterals: true, namedBindings, ...fields });
}

/** The structured query, as JSON. */
export function translate(text, { appEngineSpellings = false, ...fields } = {}) {
  const statement = parseGql(gqlQuery(text, fields), partition, { appEngineSpellings });
  return isMessage(statement, QuerySchema) ? toJson(QuerySchema, statement) : toJson(AggregationQuerySchema, statement);
}

export const filterOf = (text, options?) => translate(`SELECT * FROM T WHERE ${text}`, options).filter;
export const valueOf = (text, options?) => filterOf(`p = ${text}`, options).propertyFilter.value;

/** The message of the INVALID_ARGUMENT that `action` has to throw. */
export function refusal(action) {
  try {
    action();
  } catch (error) {
    if (!(error instanceof StatusError)) throw error;
    expect(error.status).toBe("INVALID_ARGUMENT");
    return error.message;
  }
  throw new Error("It was not refused.");
}
