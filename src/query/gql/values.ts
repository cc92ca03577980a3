// The values in a query: bindings, literals, and the functions that construct keys, arrays, blobs and times.
import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { NullValue } from "@bufbuild/protobuf/wkt";
import { ValueSchema } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import type { Key_PathElement, Value } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import type { Bindings } from "./bindings.js";
import { castTime, parseRfc3339, type TimeCast } from "./datetime.js";
import { excerpt, type Token } from "./lexer.js";
import type { Tokens } from "./tokens.js";

/** Where the query runs, and so where a `KEY(...)` points unless it says otherwise. */
export interface Partition {
  readonly projectId: string;
  readonly databaseId: string;
  readonly namespaceId: string;
}

type Content = NonNullable<MessageInitShape<typeof ValueSchema>["valueType"]>;

const CLOUD_DATETIME = "DATETIME('2013-09-29T09:30:20Z')";

/** App Engine's casts: what they take, and what Cloud GQL offers instead. */
const CASTS = {
  DATETIME: ["('YYYY-MM-DD HH:MM:SS') or (year, month, day, hour, minute, second)", CLOUD_DATETIME],
  DATE: ["('YYYY-MM-DD') or (year, month, day)", "DATETIME('2013-09-29T00:00:00Z')"],
  TIME: ["('HH:MM:SS') or (hour, minute, second)", "DATETIME('1970-01-01T09:30:20Z')"],
  GEOPT: ["(latitude, longitude)", "a binding, such as @point"],
} as const;

export class ValueParser {
  readonly #tokens: Tokens;
  readonly #bindings: Bindings;
  readonly #partition: Partition;

  constructor(tokens: Tokens, bindings: Bindings, partition: Partition) {
    this.#tokens = tokens;
    this.#bindings = bindings;
    this.#partition = partition;
  }

  /** Undefined, with nothing consumed, if no value starts here. */
  acceptValue(): Value | undefined {
    const site = this.#tokens.acceptType("binding", "a value");
    if (site) return this.#bindings.value(site);
    const valueType = this.#acceptLiteral() ?? (this.#tokens.atCall() ? this.#call() : undefined);
    return valueType && create(ValueSchema, { valueType });
  }

  value(): Value {
    const { type, text } = this.#tokens.current;
    const unquoted = type === "quotedName" || (type === "word" && /^\w/.test(text));
    return this.acceptValue() ?? this.#tokens.fail(unquoted ? "A string goes in single or double quotes." : "");
  }

  /** The operand of `IN` or `NOT IN`. */
  listOrValue(): Value {
    if (!this.#tokens.at("(")) return this.value();
    this.#tokens.requireAppEngine("a value", "IN ARRAY(1, 2)");
    this.#bindings.literal(this.#tokens.current);
    return create(ValueSchema, { valueType: this.#array() });
  }

  /** The value of an integer literal. */
  integer(token: Token): bigint {
    // BigInt takes more than linear time over a long run of digits.
    const digits = this.#bindings.literal(token).text.replace(/^[+-]?0*/, "");
    const integer = digits.length <= 19 ? BigInt(digits) * (token.text.startsWith("-") ? -1n : 1n) : undefined;
    if (integer !== undefined && BigInt.asIntN(64, integer) === integer) return integer;
    throw this.#tokens.error(token, `Invalid integer literal: ${excerpt(token.text)} does not fit in 64 bits.`);
  }

  #acceptLiteral(): Content | undefined {
    const tokens = this.#tokens;
    const take = (): Token => this.#bindings.literal(tokens.advance());
    if (tokens.at("TRUE") || tokens.at("FALSE")) return { case: "booleanValue", value: take().value === "TRUE" };
    if (tokens.at("NULL")) {
      take();
      return { case: "nullValue", value: NullValue.NULL_VALUE };
    }
    switch (tokens.current.type) {
      case "string":
        return { case: "stringValue", value: take().value };
      case "integer":
        return { case: "integerValue", value: this.integer(tokens.advance()) };
      case "double": {
        const token = take();
        const value = Number(token.text);
        if (Number.isFinite(value)) return { case: "doubleValue", value };
        throw tokens.error(token, `Invalid double literal: ${excerpt(token.text)} does not fit in 64 bits.`);
      }
      default:
        return undefined;
    }
  }

  #call(): Content {
    const tokens = this.#tokens;
    const name = tokens.current;
    const enter = <T>(content: () => T): T => {
      this.#bindings.literal(tokens.advance());
      return tokens.parenthesized(content);
    };
    const unknown = (advice: string): Error => tokens.error(name, `Unknown function "${excerpt(name.text)}".`, advice);
    switch (name.value) {
      case "ARRAY":
        this.#bindings.literal(tokens.advance());
        return this.#array();
      case "KEY":
        return enter(() => this.#key());
      case "BLOB":
        return enter(() => this.#blob());
      case "DATETIME":
        return enter(() => (tokens.appEngineSpellings ? this.#cast(name, "DATETIME") : this.#datetime()));
      case "DATE":
      case "TIME":
      case "GEOPT": {
        const cast = name.value;
        if (!tokens.appEngineSpellings) throw unknown(`Cloud GQL writes ${CASTS[cast][1]}.`);
        return enter(() => this.#cast(name, cast));
      }
      default:
        throw unknown("Was expecting one of: KEY, ARRAY, BLOB, DATETIME.");
    }
  }

  #array(): Content {
    const values = this.#tokens.parenthesized(() => this.#tokens.list(() => this.value()));
    return { case: "arrayValue", value: { values } };
  }

  #key(): Content {
    const project = this.#acceptKeyOption("PROJECT");
    const namespace = this.#acceptKeyOption("NAMESPACE");
    const partitionId = {
      projectId: project ?? this.#partition.projectId,
      databaseId: this.#partition.databaseId,
      // A key that names its project but no namespace is in that project's default namespace.
      namespaceId: namespace ?? (project === undefined ? this.#partition.namespaceId : ""),
    };
    const path = this.#tokens.list(() => {
      const kind = this.#keyKind();
      this.#tokens.expect(",");
      return { kind, idType: this.#keyId() };
    });
    return { case: "keyValue", value: { partitionId, path } };
  }

  #acceptKeyOption(name: string): string | undefined {
    const tokens = this.#tokens;
    if (!tokens.at(name) || !tokens.atCall()) return undefined;
    tokens.advance();
    const { value } = tokens.parenthesized(() => this.#string());
    tokens.expect(",");
    return value;
  }

  #keyKind(): string {
    const tokens = this.#tokens;
    const name = tokens.acceptName("a kind");
    if (name !== undefined) return name;
    if (tokens.current.type !== "string") tokens.failForName();
    tokens.requireAppEngine("a kind", "the kind as a name: KEY(Task, 1)");
    const kind = tokens.advance();
    if (!tokens.at(")")) return kind.value;
    throw tokens.error(kind, "A key needs kinds and ids, as in KEY(Task, 1); a URL-safe key is not supported.");
  }

  #keyId(): Key_PathElement["idType"] {
    const tokens = this.#tokens;
    const token = tokens.current;
    if (
      token.type !== "integer" &&
      token.type !== "string" &&
      !(token.type === "binding" && tokens.appEngineSpellings)
    ) {
      tokens.note("an integer or a string");
      tokens.fail(token.type === "binding" ? "Bind the whole key, not a part of it." : "");
    }
    const id = this.value().valueType;
    if (id.case === "integerValue" && id.value > 0n) return { case: "id", value: id.value };
    if (id.case === "stringValue" && id.value !== "") return { case: "name", value: id.value };
    throw tokens.error(token, `Invalid key: ${excerpt(token.text)} is neither an id above 0 nor a non-empty name.`);
  }

  #blob(): Content {
    const token = this.#string();
    const { value } = token;
    if (!/[^\w-]/.test(value) && value.length % 4 !== 1) {
      return { case: "blobValue", value: new Uint8Array(Buffer.from(value, "base64url")) };
    }
    const advice = 'Was expecting base64 with "-" and "_" and no padding.';
    throw this.#tokens.error(token, `Invalid blob text: "${excerpt(value)}".`, advice);
  }

  #datetime(): Content {
    const token = this.#string(this.#tokens.current.type === "integer" ? `Cloud GQL writes ${CLOUD_DATETIME}.` : "");
    const value = parseRfc3339(token.value);
    if (value) return { case: "timestampValue", value };
    const advice =
      `Was expecting a time that exists, written as in ${CLOUD_DATETIME}, ` +
      "with up to 6 fraction digits, and Z or a non-zero offset such as -08:00.";
    throw this.#tokens.error(token, `Invalid datetime text: "${excerpt(token.value)}".`, advice);
  }

  /** As in App Engine, a cast's arguments may be bindings. */
  #cast(name: Token, cast: keyof typeof CASTS): Content {
    const args = this.#tokens.list(() => this.value().valueType);
    const content = cast === "GEOPT" ? geoPointOf(args) : timeOf(cast, args);
    if (content) return content;
    const cause = cast === "GEOPT" ? "Invalid geo point." : "Invalid datetime text or fields.";
    const also = cast === "DATETIME" ? `, or ${CLOUD_DATETIME}` : "";
    throw this.#tokens.error(name, cause, `Was expecting ${cast}${CASTS[cast][0]}${also}.`);
  }

  #string(advice = ""): Token {
    return this.#tokens.acceptType("string", "a string") ?? this.#tokens.fail(advice);
  }
}

function timeOf(cast: TimeCast, args: readonly Value["valueType"][]): Content | undefined {
  const text = args.length === 1 && args[0]?.case === "stringValue" ? args[0].value : undefined;
  const fields = args.map((arg) => (arg.case === "integerValue" ? Number(arg.value) : NaN));
  const value = castTime(cast, text ?? fields) ?? (cast === "DATETIME" ? parseRfc3339(text ?? "") : undefined);
  return value && { case: "timestampValue", value };
}

function geoPointOf(args: readonly Value["valueType"][]): Content | undefined {
  const numbers = args.map((arg) =>
    arg.case === "integerValue" || arg.case === "doubleValue" ? Number(arg.value) : NaN,
  );
  const [latitude = NaN, longitude = NaN] = numbers;
  const valid = numbers.length === 2 && Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180;
  return valid ? { case: "geoPointValue", value: { latitude, longitude } } : undefined;
}
