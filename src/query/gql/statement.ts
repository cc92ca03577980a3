// A whole query or aggregation, by recursive descent, straight into the structured form. docs/gql.md has the grammar.
import { create, type MessageInitShape } from "@bufbuild/protobuf";
import {
  AggregationQuerySchema,
  PropertyOrder_Direction as Direction,
  QuerySchema,
  type AggregationQuery,
  type AggregationQuery_AggregationSchema,
  type Filter,
  type GqlQuery,
  type Query,
} from "../../protocol/generated/full/google/datastore/v1/query_pb.js";
import { Bindings } from "./bindings.js";
import { ConditionParser } from "./conditions.js";
import { excerpt } from "./lexer.js";
import { PositionParser } from "./positions.js";
import { parseProperty, referenceTo, type PropertyPath } from "./property.js";
import { Tokens } from "./tokens.js";
import { ValueParser, type Partition } from "./values.js";

type Aggregator = NonNullable<MessageInitShape<typeof AggregationQuery_AggregationSchema>["operator"]>;

/** An aggregation comes before the kind, which its property's name depends on. */
interface Aggregation {
  readonly alias: string;
  readonly operatorFor: (kind: string | undefined) => Aggregator;
}

const AGGREGATORS = ["COUNT", "COUNT_UP_TO", "SUM", "AVG"];
const HINTS = ["ORDER_FIRST", "FILTER_FIRST", "ANCESTOR_FIRST"];

export class StatementParser {
  readonly #tokens: Tokens;
  readonly #bindings: Bindings;
  readonly #values: ValueParser;

  constructor(gql: GqlQuery, partition: Partition, appEngineSpellings: boolean) {
    this.#tokens = new Tokens(gql.queryString, appEngineSpellings);
    this.#bindings = new Bindings(gql, this.#tokens);
    this.#values = new ValueParser(this.#tokens, this.#bindings, partition);
  }

  parse(): Query | AggregationQuery {
    const tokens = this.#tokens;
    const statement = tokens.accept("SELECT") ? this.#afterSelect() : this.#aggregateOver();
    if (tokens.at(";")) tokens.advance();
    if (!tokens.acceptType("end", "the end of the query")) tokens.fail();
    this.#bindings.checkAllUsed();
    return statement;
  }

  #afterSelect(): Query | AggregationQuery {
    const tokens = this.#tokens;
    if (!AGGREGATORS.some((name) => tokens.at(name)) || !tokens.atCall()) return this.#query();
    const aggregations = tokens.list(() => this.#aggregation());
    const kind = this.#from();
    const filter = this.#where(kind);
    if (["ORDER", "LIMIT", "OFFSET"].some((keyword) => tokens.at(keyword))) {
      tokens.note("the end of the query");
      tokens.fail("That clause needs the form AGGREGATE COUNT(*) OVER (SELECT ...).");
    }
    return aggregate(aggregations, create(QuerySchema, { kind: kindsOf(kind), filter }));
  }

  #aggregateOver(): AggregationQuery {
    const tokens = this.#tokens;
    tokens.expect("AGGREGATE");
    const aggregations = tokens.list(() => this.#aggregation());
    tokens.expect("OVER");
    const nested = tokens.parenthesized(() => {
      tokens.expect("SELECT");
      return this.#query();
    });
    return aggregate(aggregations, nested);
  }

  #aggregation(): Aggregation {
    const tokens = this.#tokens;
    const name = AGGREGATORS.find((name) => tokens.accept(name)) ?? tokens.fail();
    const operatorFor = tokens.parenthesized((): Aggregation["operatorFor"] => {
      if (name === "COUNT") {
        tokens.expect("*");
        return () => ({ case: "count", value: {} });
      }
      if (name === "COUNT_UP_TO") {
        const upTo = this.#values.integer(tokens.acceptType("integer", "an integer") ?? tokens.fail());
        return () => ({ case: "count", value: { upTo } });
      }
      const path = parseProperty(tokens);
      return (kind) => ({ case: name === "SUM" ? "sum" : "avg", value: { property: referenceTo(path, kind) } });
    });
    return { operatorFor, alias: tokens.accept("AS") ? tokens.name("an alias") : "" };
  }

  /** What follows SELECT in a query for entities. */
  #query(): Query {
    const tokens = this.#tokens;
    const start = tokens.current;
    const selection = this.#selection();
    const kind = this.#from();
    const projected = selection.projected.map((path) => referenceTo(path, kind));
    const distinctOn = selection.distinct.map((path) => referenceTo(path, kind));

    const names = new Set(projected.map(({ name }) => name));
    const stray = names.size > 0 && distinctOn.find(({ name }) => !names.has(name));
    if (stray) throw tokens.error(start, `The DISTINCT ON property "${excerpt(stray.name)}" is not selected.`);

    const query = create(QuerySchema, {
      projection: projected.map((property) => ({ property })),
      distinctOn,
      kind: kindsOf(kind),
      filter: this.#where(kind),
      order: this.#orderBy(kind),
    });
    new PositionParser(tokens, this.#bindings, this.#values).parseInto(query);
    if (tokens.appEngineSpellings && tokens.at("HINT")) {
      // App Engine's hints changed no results.
      tokens.advance();
      if (!HINTS.some((hint) => tokens.accept(hint))) tokens.fail();
    }
    return query;
  }

  #selection(): { projected: PropertyPath[]; distinct: PropertyPath[] } {
    const tokens = this.#tokens;
    const properties = (): PropertyPath[] => tokens.list(() => parseProperty(tokens));
    let distinct: PropertyPath[] = [];
    if (tokens.accept("DISTINCT")) {
      if (!tokens.accept("ON")) {
        const projected = properties();
        return { projected, distinct: projected };
      }
      distinct = tokens.parenthesized(properties);
    }
    return { projected: tokens.accept("*") ? [] : properties(), distinct };
  }

  #from(): string | undefined {
    return this.#tokens.accept("FROM") && this.#tokens.name("a kind");
  }

  #where(kind: string | undefined): Filter | undefined {
    return this.#tokens.accept("WHERE") && new ConditionParser(this.#tokens, this.#values, kind).filter();
  }

  #orderBy(kind: string | undefined): { property: { name: string }; direction: Direction }[] {
    const tokens = this.#tokens;
    if (!tokens.accept("ORDER")) return [];
    tokens.expect("BY");
    return tokens.list(() => ({
      property: referenceTo(parseProperty(tokens), kind),
      direction: !tokens.accept("ASC") && tokens.accept("DESC") ? Direction.DESCENDING : Direction.ASCENDING,
    }));
  }
}

function kindsOf(kind: string | undefined): { name: string }[] {
  return kind === undefined ? [] : [{ name: kind }];
}

function aggregate(aggregations: readonly Aggregation[], query: Query): AggregationQuery {
  return create(AggregationQuerySchema, {
    queryType: { case: "nestedQuery", value: query },
    aggregations: aggregations.map(({ alias, operatorFor }) => ({ alias, operator: operatorFor(query.kind[0]?.name) })),
  });
}
