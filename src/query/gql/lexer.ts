// Cuts GQL into tokens, one at a time. The work is linear in the text, and nothing here recurses.
import { invalidArgument, type StatusError } from "../../protocol/status.js";

export interface Token {
  /** A word is a keyword or an unquoted name. */
  readonly type: "word" | "quotedName" | "string" | "integer" | "double" | "binding" | "symbol" | "end";
  /** As written. */
  readonly text: string;
  /** What it stands for: a word in upper case, quoted text unescaped, a binding's name or number. */
  readonly value: string;
  readonly start: number;
}

const SPACE = /[ \t\n\r\f]*/y;
const WORD = /[A-Za-z_$\x80-\uffff][\w$\x80-\uffff]*/y;
const NUMBER = /[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?/y;
const BINDING = /[@:](?:\d+|[A-Za-z_$\x80-\uffff][\w$\x80-\uffff]*)/y;
const SYMBOL = /[<>!=]=|<>|[<>=(),*+.;]/y;
/** Within each kind of quotes, the characters that stand for themselves. */
const LITERAL_RUN = { "'": /[^'\\\n]*/y, '"': /[^"\\\n]*/y, "`": /[^`\\\n]*/y };
const NOT_ASCII = /[^\0-\x7f]/;

const ESCAPES: Record<string, string> = {
  "\\": "\\",
  "0": "\0",
  b: "\b",
  n: "\n",
  r: "\r",
  t: "\t",
  Z: "\x1a",
  "'": "'",
  '"': '"',
  "`": "`",
  "%": "\\%",
  _: "\\_",
};

/** The first token at or after `offset`. App Engine's `:1` and `;` are lexical errors unless `appEngineSpellings`. */
export function readToken(source: string, offset: number, appEngineSpellings: boolean): Token {
  const start = offset + match(SPACE, source, offset).length;
  const first = source[start];
  if (first === undefined) return { type: "end", text: "", value: "", start };
  if (first === "'" || first === '"' || first === "`") return readQuoted(source, start, first);
  if (!appEngineSpellings) {
    if (first === ":") throw lexicalError(source, start, "Cloud GQL writes bindings as @1 and @name.");
    if (first === ";") throw lexicalError(source, start, "Cloud GQL takes one query, with no semicolon after it.");
  }

  let text: string;
  if ((text = match(WORD, source, start))) {
    // Only an ASCII word can be a keyword, although "ſelect" too has the upper case "SELECT".
    return { type: "word", text, value: NOT_ASCII.test(text) ? text : text.toUpperCase(), start };
  }
  if ((text = match(NUMBER, source, start))) {
    return { type: /[.eE]/.test(text) ? "double" : "integer", text, value: text, start };
  }
  if ((text = match(SYMBOL, source, start))) return { type: "symbol", text, value: text, start };
  if ((text = match(BINDING, source, start))) return { type: "binding", text, value: text.slice(1), start };
  if (first === "@" || first === ":")
    throw lexicalError(source, start + 1, "Was expecting a binding's name or number.");
  throw lexicalError(source, start, "A name that holds this character goes in backticks, a string in quotes.");
}

function readQuoted(source: string, start: number, quote: keyof typeof LITERAL_RUN): Token {
  const parts: string[] = [];
  let at = start + 1;
  for (;;) {
    const run = match(LITERAL_RUN[quote], source, at);
    if (run) parts.push(run);
    at += run.length;
    const char = source[at];
    const next = source[at + 1];
    if (char === undefined || char === "\n") {
      throw lexicalError(source, at, `Was expecting the ${quote} that closes the one at ${placeOf(source, start)}.`);
    }
    if (char === quote && next !== quote) break;
    const meant = char === "\\" ? ESCAPES[next ?? ""] : char;
    if (meant === undefined) {
      throw lexicalError(source, at + 1, `Was expecting an escape, one of: \\${Object.keys(ESCAPES).join(" \\")}`);
    }
    parts.push(meant);
    at += 2;
  }
  if (quote === "`" && parts.length === 0) throw lexicalError(source, at, "A quoted name cannot be empty.");
  const type = quote === "`" ? "quotedName" : "string";
  return { type, text: source.slice(start, at + 1), value: parts.join(""), start };
}

function match(pattern: RegExp, source: string, offset: number): string {
  pattern.lastIndex = offset;
  return pattern.test(source) ? source.slice(offset, pattern.lastIndex) : "";
}

function lexicalError(source: string, offset: number, advice: string): StatusError {
  const found = offset < source.length ? JSON.stringify(source[offset]) : "<EOF>";
  return invalidArgument(`Lexical error at ${placeOf(source, offset)}. Encountered: ${found}. ${advice}`);
}

export function placeOf(source: string, offset: number): string {
  let line = 1;
  let lineStart = 0;
  for (let at = 0; at < offset; at++) {
    if (source[at] === "\n") {
      line++;
      lineStart = at + 1;
    }
  }
  return `line ${line}, column ${offset - lineStart + 1}`;
}

/** The user's text, cut short enough for a message, which gRPC carries in a header. */
export function excerpt(text: string): string {
  return text.length <= 80 ? text : `${text.slice(0, 80).replace(/[\ud800-\udbff]$/, "")}...`;
}
