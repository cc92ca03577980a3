import { invalidArgument, type StatusError } from "../../protocol/status.js";
import { excerpt, placeOf, readToken, type Token } from "./lexer.js";

/** Far more than the largest query that Datastore runs, and few enough to parse without holding up other calls. */
const MAX_TOKENS = 50_000;
const MAX_NESTING = 100;

/** Keywords in Cloud GQL that App Engine takes as names, and that the grammar can tell from names by their place. */
const CLOUD_KEYWORDS = new Set(
  "AGGREGATE AS AVG CHILD CONTAINS COUNT COUNT_UP_TO DESCENDANT HAS PARENT SUM".split(" "),
);
const KEYWORDS = new Set(
  "ANCESTOR AND ASC BY DESC DISTINCT FALSE FROM GROUP IN IS LIMIT NOT NULL OFFSET ON OR ORDER SELECT TRUE WHERE".split(
    " ",
  ),
);

/**
 * The parser's place in a query. It remembers everything that was looked for in vain at the current token, so that a
 * syntax error lists just what could have stood there.
 */
export class Tokens {
  #current: Token;
  #expected: string[] = [];
  #count = 0;
  #depth = 0;

  constructor(
    readonly source: string,
    readonly appEngineSpellings: boolean,
  ) {
    this.#current = readToken(source, 0, appEngineSpellings);
  }

  get current(): Token {
    return this.#current;
  }

  /** Moves on, and gives the token that it passed. */
  advance(): Token {
    const token = this.#current;
    if (++this.#count > MAX_TOKENS) throw this.error(token, `The query has more than ${MAX_TOKENS} tokens.`);
    this.#current = this.#following();
    this.#expected = [];
    return token;
  }

  /** Whether the current token is this symbol, or this word in any case. */
  at(spelling: string): boolean {
    return spells(this.#current, spelling);
  }

  /** Whether the token after the current one is. */
  before(spelling: string): boolean {
    return spells(this.#following(), spelling);
  }

  /** Whether a function's name and its parenthesis come next. */
  atCall(): boolean {
    return this.#current.type === "word" && !KEYWORDS.has(this.#current.value) && this.before("(");
  }

  /** Records something that could have stood here. */
  note(description: string): void {
    this.#expected.push(description);
  }

  /** Like `at`, but a syntax error here will list the spelling. */
  sees(spelling: string): boolean {
    if (this.at(spelling)) return true;
    this.note(/^\w/.test(spelling) ? spelling : `"${spelling}"`);
    return false;
  }

  accept(spelling: string): Token | undefined {
    return this.sees(spelling) ? this.advance() : undefined;
  }

  acceptType(type: Token["type"], description: string): Token | undefined {
    if (this.#current.type === type) return this.advance();
    this.note(description);
    return undefined;
  }

  /** For a token that starts one of App Engine's spellings. Unless those are allowed, fails and shows Cloud GQL's. */
  requireAppEngine(expected: string, cloudSpelling: string): void {
    if (this.appEngineSpellings) return;
    this.note(expected);
    this.fail(`Cloud GQL writes ${cloudSpelling}.`);
  }

  expect(spelling: string): Token {
    return this.accept(spelling) ?? this.fail();
  }

  acceptName(description: string): string | undefined {
    const { type, text, value } = this.#current;
    if (type === "quotedName" || (type === "word" && !this.#isKeyword(value))) {
      this.advance();
      return type === "word" ? text : value;
    }
    this.note(description);
    return undefined;
  }

  /** Like `fail`, where a name would have done. */
  failForName(): never {
    const { type, text, value } = this.#current;
    if (type === "word" && this.#isKeyword(value)) this.fail(`${value} is a keyword; as a name it is \`${text}\`.`);
    this.fail(type === "string" ? "Names are quoted with backticks." : "");
  }

  name(description: string): string {
    return this.acceptName(description) ?? this.failForName();
  }

  /** One or more items, with `separator` between them. */
  list<T>(item: () => T, separator = ","): T[] {
    const items = [item()];
    while (this.accept(separator)) items.push(item());
    return items;
  }

  /** All of the parser's recursion goes through here, which bounds it. */
  parenthesized<T>(content: () => T): T {
    const opening = this.expect("(");
    if (++this.#depth > MAX_NESTING) throw this.error(opening, `Parentheses nest more than ${MAX_NESTING} deep.`);
    const result = content();
    this.expect(")");
    this.#depth--;
    return result;
  }

  /** Throws the syntax error for the current token. */
  fail(advice = ""): never {
    const { type, text, start } = this.#current;
    const found = type === "end" ? "<EOF>" : excerpt(text);
    const expected = [...new Set(this.#expected)];
    const sentences = [
      `Encountered "${found}" at ${placeOf(this.source, start)}.`,
      `Was expecting${expected.length > 1 ? " one of" : ""}: ${expected.join(", ")}.`,
      advice || adviceOnPastedText(found),
    ];
    throw invalidArgument(sentences.join(" ").trimEnd());
  }

  /** The error for a token that is in its right place, but wrong. */
  error(token: Token, cause: string, advice = ""): StatusError {
    return invalidArgument(`${cause} At ${placeOf(this.source, token.start)}. ${advice}`.trimEnd());
  }

  #following(): Token {
    const { start, text } = this.#current;
    return readToken(this.source, start + text.length, this.appEngineSpellings);
  }

  #isKeyword(word: string): boolean {
    return KEYWORDS.has(word) || (!this.appEngineSpellings && CLOUD_KEYWORDS.has(word));
  }
}

function spells({ type, value }: Token, spelling: string): boolean {
  return value === spelling && (type === "word" || type === "symbol");
}

/** GQL takes every character past ASCII for a letter, even those that editors put in place of spaces and quotes. */
function adviceOnPastedText(found: string): string {
  if (/^[‘’“”]/.test(found)) return "Strings take straight quotes.";
  return /[\u00a0\ufeff]/.test(found) ? "That holds an invisible character, U+00A0 or U+FEFF." : "";
}
