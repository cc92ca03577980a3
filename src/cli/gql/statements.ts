// From what the user typed to structured queries.
import { create } from "@bufbuild/protobuf";
import stringWidth from "string-width";
import {
  GqlQuerySchema,
  type AggregationQuery,
  type Query,
} from "../../protocol/generated/full/google/datastore/v1/query_pb.js";
import { SetupError, StatusError } from "../../protocol/status.js";
import { parseGql, type Partition } from "../../query/gql/gql.js";
import { readToken } from "../../query/gql/lexer.js";
import { printable } from "../remote/text.js";

export type Statement = Query | AggregationQuery;

/** How many characters are shown on each side of a mistake. */
const CONTEXT = 60;
/** AGGREGATE alone can be a property's name. */
const OPENING = /^(?:SELECT\b|AGGREGATE\s+(?:COUNT|COUNT_UP_TO|SUM|AVG)\s*\()/i;

export class GqlError extends SetupError {
  /** @param isIncomplete Whether the query merely stops too soon. */
  constructor(
    message: string,
    readonly isIncomplete: boolean,
  ) {
    super(message);
  }
}

/** Throws a `GqlError` for the first query that does not parse. */
export function parseStatements(text: string, partition: Partition): Statement[] {
  return splitStatements(text).map((queryString) => {
    try {
      const gql = create(GqlQuerySchema, { queryString, allowLiterals: true });
      return parseGql(gql, partition, { appEngineSpellings: true });
    } catch (error) {
      if (!(error instanceof StatusError)) throw error;
      const lines = [printable(error.message), ...pointAt(queryString, error.message)];
      throw new GqlError(lines.join("\n"), error.message.startsWith('Encountered "<EOF>"'));
    }
  });
}

/** A query ends with a semicolon, or where a line begins another. */
function splitStatements(text: string): string[] {
  const cuts = [0];
  try {
    for (let end = 0, depth = 0; end < text.length;) {
      const token = readToken(text, end, true);
      const beginsLine = text.slice(end, token.start).includes("\n");
      if (depth === 0 && beginsLine && OPENING.test(text.slice(token.start, token.start + 100))) cuts.push(token.start);
      end = token.start + token.text.length;
      if (token.text === "(") depth++;
      if (token.text === ")") depth--;
      if (token.text === ";") cuts.push(end);
    }
  } catch (error) {
    // The parser meets the same mistake, in the last piece.
    if (!(error instanceof StatusError)) throw error;
  }
  return cuts.map((cut, i) => text.slice(cut, cuts[i + 1]).trim()).filter((piece) => piece !== "" && piece !== ";");
}

/** The line that a parser's message names, and a caret under the place. */
function pointAt(source: string, message: string): string[] {
  // A lexical error names its place first. Other messages quote the user's text before it.
  const places = [...message.matchAll(/\bline (\d+), column (\d+)/g)];
  const place = message.startsWith("Lexical error") ? places[0] : places.at(-1);
  const line = place && source.split("\n")[Number(place[1]) - 1]?.replace(/[\t\r]/g, " ");
  if (!place || line === undefined) return [];
  const at = Number(place[2]) - 1;
  const before = (at > CONTEXT ? "…" : "") + printable(line.slice(Math.max(at - CONTEXT, 0), at));
  const after = printable(line.slice(at, at + CONTEXT)) + (line.length > at + CONTEXT ? "…" : "");
  return [`  ${before}${after}`.trimEnd(), `  ${" ".repeat(stringWidth(before))}^`];
}
