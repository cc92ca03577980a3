// LIMIT and OFFSET, each of which takes a count, a cursor, or one of each.
import type { Query } from "../../protocol/generated/full/google/datastore/v1/query_pb.js";
import type { Bindings } from "./bindings.js";
import type { Token } from "./lexer.js";
import type { Tokens } from "./tokens.js";
import type { ValueParser } from "./values.js";

const MAX_COUNT = 2n ** 31n - 1n;

type Clause = "limit" | "offset";

interface Position {
  readonly token: Token;
  readonly value: bigint | Uint8Array;
}

export class PositionParser {
  readonly #tokens: Tokens;
  readonly #bindings: Bindings;
  readonly #values: ValueParser;

  constructor(tokens: Tokens, bindings: Bindings, values: ValueParser) {
    this.#tokens = tokens;
    this.#bindings = bindings;
    this.#values = values;
  }

  /** Reads whichever of the two clauses are there into `query`. */
  parseInto(query: Query): void {
    const tokens = this.#tokens;
    if (tokens.accept("LIMIT")) {
      if (tokens.accept("FIRST")) {
        tokens.parenthesized(() => this.#first(query));
      } else {
        const position = this.#position("limit");
        if (tokens.at(",")) return this.#offsetAndCount(query, position);
        if (typeof position.value === "bigint") query.limit = this.#count(position, "limit");
        else query.endCursor = position.value;
      }
    }
    if (tokens.accept("OFFSET")) this.#offset(query);
  }

  #first(query: Query): void {
    const left = this.#position("limit");
    this.#tokens.expect(",");
    const right = this.#position("limit");
    const [count, cursor] = typeof left.value === "bigint" ? [left, right] : [right, left];
    query.limit = this.#count(count, "limit");
    query.endCursor = this.#cursor(cursor, "limit");
  }

  /** App Engine's `LIMIT offset, count`, after which there is no OFFSET. */
  #offsetAndCount(query: Query, offset: Position): void {
    this.#tokens.requireAppEngine("OFFSET", "LIMIT count OFFSET offset");
    this.#tokens.advance();
    query.offset = this.#count(offset, "offset");
    query.limit = this.#count(this.#position("limit"), "limit");
  }

  #offset(query: Query): void {
    const tokens = this.#tokens;
    const position = this.#position("offset");
    if (typeof position.value === "bigint" && !tokens.at("+")) {
      query.offset = this.#count(position, "offset");
      return;
    }
    query.startCursor = this.#cursor(position, "offset");
    if (tokens.accept("+")) query.offset = this.#count(this.#position("offset"), "offset");
    else if (tokens.current.text.startsWith("+")) tokens.fail('Put a space after "+", or it is the number\'s sign.');
  }

  #position(clause: Clause): Position {
    const integer = this.#tokens.acceptType("integer", "an integer");
    if (integer) return { token: integer, value: this.#values.integer(integer) };
    const site = this.#tokens.acceptType("binding", "a binding") ?? this.#tokens.fail();
    return { token: site, value: this.#bindings.position(site, clause) };
  }

  #count({ token, value }: Position, clause: Clause): number {
    if (typeof value !== "bigint") throw this.#bindings.mismatch(token, `${clause} count`, "cursor");
    if (value < 0n) throw this.#tokens.error(token, `The ${clause} ${value} is < 0.`);
    if (value <= MAX_COUNT) return Number(value);
    throw this.#tokens.error(token, `The ${clause} ${value} is too large.`, `The most is ${MAX_COUNT}.`);
  }

  #cursor({ token, value }: Position, clause: Clause): Uint8Array {
    if (typeof value !== "bigint") return value;
    if (token.type === "binding") throw this.#bindings.mismatch(token, clause, "non-cursor");
    const form = clause === "limit" ? "LIMIT FIRST(@cursor, 5)" : "OFFSET @cursor + 5";
    throw this.#tokens.error(token, `Expected ${clause} cursor instead of ${value}.`, `The form is ${form}.`);
  }
}
