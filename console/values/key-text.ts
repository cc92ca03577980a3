// Keys as text, in the form of GQL's literals: KEY(NAMESPACE('eu'), Shelf, 'top', Jar, 7).
import type { Key, PathElement } from "../../src/server/console/api.js";
import type { Partition } from "../lib/datastore.js";
import { readInteger } from "./numbers.js";

const ESCAPES: Record<string, string> = { "0": "\0", b: "\b", n: "\n", r: "\r", t: "\t", Z: "\x1a" };
const LETTERS = new Map(Object.entries(ESCAPES).map(([letter, char]) => [char, letter]));
const PARTS = { PROJECT: "projectId", DATABASE: "databaseId", NAMESPACE: "namespaceId" } as const;

const QUOTED = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`(?:[^`\\]|\\.)*`/.source;
const PART = new RegExp(`^(PROJECT|DATABASE|NAMESPACE)\\s*\\(\\s*(${QUOTED})\\s*\\)$`, "is");
const ARGUMENT = new RegExp(`\\s*(\\w+\\s*\\(\\s*(?:${QUOTED})\\s*\\)|${QUOTED}|[^\\s,'"\`()]+)\\s*(?:,|$)`, "gys");
const EXAMPLE = "Write a key as KEY(Kind, 'name') or KEY(Parent, 1, Kind, 2).";

function quote(text: string, mark: string): string {
  const escaped = text.replace(/[\\'`\0-\x1f]/g, (char) => {
    if (char === mark || char === "\\") return `\\${char}`;
    return LETTERS.has(char) ? `\\${LETTERS.get(char)}` : char;
  });
  return mark + escaped + mark;
}

function unquote(text: string): string {
  if (!/^['"`]/.test(text)) return text;
  return text.slice(1, -1).replace(/\\(.)/gs, (_, char: string) => ESCAPES[char] ?? char);
}

/** As GQL takes any name, even one of its keywords. */
export const quoteName = (name: string): string => quote(name, "`");

const plainName = (name: string): string => (/^[A-Za-z_]\w*$/.test(name) ? name : quoteName(name));

export const partitionOf = ({ partitionId }: Key): Partition => ({
  projectId: "",
  databaseId: "",
  namespaceId: "",
  ...partitionId,
});

/** What a key's partition is taken to be where its text does not say. */
const implied = (home: Partition, projectId: string): Partition =>
  projectId === home.projectId ? home : { projectId, databaseId: "", namespaceId: "" };

/** The parts of the key's partition that do not go without saying in `home`. */
export function foreignParts(key: Key, home: Partition): string[] {
  const own = partitionOf(key);
  if (own.projectId === "") return [];
  const assumed = { ...implied(home, own.projectId), projectId: home.projectId };
  return Object.entries(PARTS)
    .filter(([, part]) => own[part] !== assumed[part])
    .map(([word, part]) => `${word}(${quote(own[part], "'")})`);
}

export function formatKey(key: Key, home: Partition, formatKind = plainName): string {
  const path = (key.path ?? []).flatMap(({ kind, id, name }) => [
    formatKind(kind),
    ...(name === undefined ? (id === undefined ? [] : [id]) : [quote(name, "'")]),
  ]);
  return `KEY(${[...foreignParts(key, home), ...path].join(", ")})`;
}

/** The reverse of `formatKey`. Its last kind may lack an id. Throws an error that says what is wrong. */
export function readKey(text: string, home: Partition): Key {
  const inside = /^KEY\s*\((.*)\)$/is.exec(text.trim())?.[1]?.trim();
  const matches = [...(inside ?? "").matchAll(ARGUMENT)];
  if (inside !== matches.map(([all]) => all).join("")) throw new Error(EXAMPLE);
  if (inside === "") return {};

  const given: Partial<Record<keyof Partition, string>> = {};
  const words = matches.map(([, word]) => word!);
  for (let part; (part = PART.exec(words[0] ?? "")); words.shift()) {
    given[PARTS[part[1]!.toUpperCase() as keyof typeof PARTS]] = unquote(part[2]!);
  }
  const path: PathElement[] = [];
  for (let i = 0; i < words.length; i += 2) path.push(readElement(words[i]!, words[i + 1]));
  if (path.length === 0) throw new Error(EXAMPLE);
  return { partitionId: { ...implied(home, given.projectId ?? home.projectId), ...given }, path };
}

function readElement(kindWord: string, idWord: string | undefined): PathElement {
  if (/^\w+\s*\(/.test(kindWord)) throw new Error(EXAMPLE);
  const kind = unquote(kindWord);
  if (idWord === undefined) return { kind };
  if (/^['"]/.test(idWord)) return { kind, name: unquote(idWord) };
  if (!/^[+-]?\d+$/.test(idWord)) throw new Error(`A name goes in quotes: '${idWord}'.`);
  return { kind, id: readInteger(idWord) };
}
