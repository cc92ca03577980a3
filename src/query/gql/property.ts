import type { Tokens } from "./tokens.js";

/** The names between a property's dots, as written: the first may be the query's kind. */
export type PropertyPath = readonly string[];

export function parseProperty(tokens: Tokens): PropertyPath {
  const path = [tokens.name("a property")];
  while (tokens.at(".")) {
    tokens.advance();
    path.push(tokens.name("a name"));
  }
  return path;
}

/** Under `FROM Person`, `Person.name` means `name`. */
export function referenceTo(path: PropertyPath, kind: string | undefined): { name: string } {
  return { name: (path.length > 1 && path[0] === kind ? path.slice(1) : path).join(".") };
}
