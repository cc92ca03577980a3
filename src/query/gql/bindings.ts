import { toBinary } from "@bufbuild/protobuf";
import { isReserved } from "../../data/names.js";
import type { Value } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import { GqlQueryParameterSchema } from "../../protocol/generated/full/google/datastore/v1/query_pb.js";
import type { GqlQuery, GqlQueryParameter } from "../../protocol/generated/full/google/datastore/v1/query_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import { excerpt, type Token } from "./lexer.js";
import type { Tokens } from "./tokens.js";

/** Each use of a parameter copies it into the query, so without a bound a small request could make a vast one. */
const MAX_REPEATED_BYTES = 1024 * 1024;

/** A query's parameters, and its rule on literals. */
export class Bindings {
  readonly #gql: GqlQuery;
  readonly #tokens: Tokens;
  /** Named and positional parameters used so far, each with its encoded size once it has been used twice. */
  readonly #used = new Map<string | number, number | undefined>();
  #repeatedBytes = 0;

  constructor(gql: GqlQuery, tokens: Tokens) {
    this.#gql = gql;
    this.#tokens = tokens;
    for (const [name, parameter] of Object.entries(gql.namedBindings)) {
      if (!/^[A-Za-z_$][\w$]*$/.test(name) || isReserved(name)) {
        throw invalidArgument(
          `Invalid GQL query parameter name "${excerpt(name)}". ` +
            'A name has letters, digits, "_" and "$", does not start with a digit, and is not of the form __name__.',
        );
      }
      checkFilled(parameter, name);
    }
    gql.positionalBindings.forEach((parameter, index) => checkFilled(parameter, String(index + 1)));
  }

  /** Gives the token back, if the query may hold literals. */
  literal(token: Token): Token {
    if (this.#gql.allowLiterals) return token;
    const advice = "Bind the value to a parameter, or set allow_literals.";
    throw this.#tokens.error(token, `Disallowed literal: ${excerpt(token.text)}.`, advice);
  }

  value(site: Token): Value {
    const parameter = this.#lookUp(site);
    if (parameter.case === "value") return parameter.value;
    throw this.mismatch(site, "value", "non-value");
  }

  /** A count or a cursor. */
  position(site: Token, clause: string): bigint | Uint8Array {
    const parameter = this.#lookUp(site);
    if (parameter.case === "cursor") return parameter.value;
    if (parameter.value?.valueType.case === "integerValue") return parameter.value.valueType.value;
    throw this.mismatch(site, clause, "non-integer value");
  }

  mismatch(site: Token, purpose: string, found: string): Error {
    return this.#tokens.error(site, `Binding site ${excerpt(site.text)} for ${purpose} bound to ${found} parameter.`);
  }

  checkAllUsed(): void {
    const unused = this.#gql.positionalBindings.findIndex((_, index) => !this.#used.has(index + 1)) + 1;
    if (unused > 0) throw invalidArgument(`Unused positional binding: ${unused}. The query has no @${unused}.`);
  }

  #lookUp(site: Token): GqlQueryParameter["parameterType"] {
    const { namedBindings, positionalBindings } = this.#gql;
    const id = /^\d/.test(site.value) ? Number(site.value) : site.value;
    const positional = typeof id === "number";
    const parameter = positional ? positionalBindings[id - 1] : Object.hasOwn(namedBindings, id) && namedBindings[id];
    if (!parameter) {
      throw this.#tokens.error(site, `Absent ${positional ? "positional" : "named"} binding: ${excerpt(site.value)}.`);
    }

    const repeated = this.#used.has(id);
    const size = repeated ? (this.#used.get(id) ?? toBinary(GqlQueryParameterSchema, parameter).length) : undefined;
    this.#used.set(id, size);
    this.#repeatedBytes += size ?? 0;
    if (this.#repeatedBytes > MAX_REPEATED_BYTES) {
      throw this.#tokens.error(site, `Repeated bindings add more than ${MAX_REPEATED_BYTES} bytes to the query.`);
    }
    return parameter.parameterType;
  }
}

function checkFilled(parameter: GqlQueryParameter, name: string): void {
  if (parameter.parameterType.case === undefined) {
    throw invalidArgument(`A GQL query parameter is empty. Give @${excerpt(name)} a value or a cursor.`);
  }
}
