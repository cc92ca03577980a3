// A YAML file of settings, read through the syntax tree so that every mistake has a line.
import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, visit } from "yaml";
import type { Document, Node, Pair } from "yaml";
import { checkKnown, Fault, type Section } from "./document.js";

const NULL = /^(|~|null|Null|NULL)$/;

export interface Mapping extends Section {
  pair(name: string): Pair | undefined;
  list(name: string): unknown[];
}

/** Throws a `Fault`. `subject` is what the file lists, in the plural. */
export function readYaml<T>(text: string, subject: string, read: (tree: YamlTree) => T): T {
  try {
    return read(new YamlTree(text, subject));
  } catch (error) {
    // Text pasted from a web page has these, and they look just like the spaces that YAML needs.
    if (error instanceof Fault && text.split("\n")[error.line - 1]?.includes("\u00a0")) {
      error.message += "; the line has a no-break space (U+00A0), which YAML does not take for a space";
    }
    throw error;
  }
}

export class YamlTree {
  readonly lines: readonly string[];
  readonly document: Document.Parsed | undefined;
  readonly #positions = new LineCounter();
  readonly #aliases = new Map<unknown, Node | undefined>();

  constructor(text: string, subject: string) {
    this.lines = text.split(/(?<=\n)/);
    this.document = this.#parse(text, subject);
  }

  /** Nothing if the file has no content. */
  root(keys: readonly string[]): Mapping | undefined {
    return this.document && this.mapping(this.document.contents, keys);
  }

  mapping(node: unknown, keys: readonly string[]): Mapping {
    const line = this.line(node);
    const pairs = this.#pairs(node, keys, []);

    const pair = (name: string): Pair | undefined => pairs.find(({ key }) => String(key) === name);
    const list = (name: string): unknown[] => {
      const value = this.#resolve(pair(name)?.value);
      if (isSeq(value)) return value.items;
      if (isNull(value)) return [];
      throw new Fault(this.line(value), `"${name}" takes a list; start each item with "- "`);
    };
    return {
      line,
      pair,
      list,
      get: (name) => {
        const found = pair(name);
        if (!found?.value) return undefined;
        const value = this.#resolve(found.value);
        if (!isScalar(value)) throw new Fault(this.line(found.key), `"${name}" takes a single value`);
        return { text: value.source ?? "", line: this.line(found.key) };
      },
      section: (name, inner) => (isNull(pair(name)?.value) ? undefined : this.mapping(pair(name)!.value, inner)),
      sections: (name, inner) => list(name).map((item) => this.mapping(item, inner)),
    };
  }

  /** Its own, and then those that `<<` brings in. */
  #pairs(node: unknown, keys: readonly string[], within: readonly unknown[]): Pair[] {
    const map = this.#resolve(node);
    if (!isMap(map) || within.includes(map)) throw new Fault(this.line(node), `expected "${keys[0]}: ..." here`);
    const merged = map.items.find(({ key }) => String(key) === "<<");
    const own = map.items.filter((pair) => pair !== merged);
    for (const { key } of own) checkKnown("key", { text: String(key), line: this.line(key ?? map) }, keys);
    const sources = isSeq(merged?.value) ? merged.value.items : merged ? [merged.value] : [];
    const all = [...own, ...sources.flatMap((source) => this.#pairs(source, keys, [...within, map]))];
    return keys.flatMap((name) => all.find(({ key }) => String(key) === name) ?? []);
  }

  #resolve(node: unknown): unknown {
    if (!isAlias(node)) return node;
    const target = this.#aliases.get(node);
    if (!target) throw new Fault(this.line(node), `*${node.source} refers to no anchor; put a name in quotes`);
    return target;
  }

  /** The one document that has content. */
  #parse(text: string, subject: string): Document.Parsed | undefined {
    // The failsafe schema keeps every scalar as text, so that a property may be called `on` or `1.0`.
    const all = parseAllDocuments(text, { schema: "failsafe", lineCounter: this.#positions, prettyErrors: false });
    const [error] = "empty" in all ? all.errors : all.flatMap((document) => document.errors);
    if (error) {
      const line = Math.min(this.#positions.linePos(error.pos[0]).line, this.lines.length);
      const excerpt = JSON.stringify(this.lines[line - 1]!.trimEnd().slice(0, 60));
      throw new Fault(line, `not valid YAML at ${excerpt}: ${error.message.replace(/\s+/g, " ")}`);
    }
    const [document, second] = all.filter(({ contents }) => !isNull(contents));
    if (second) throw new Fault(this.line(second.contents), `a second YAML document; put all ${subject} in one list`);

    const anchors = new Map<string, Node>();
    visit(document ?? null, {
      Node: (_, node) => {
        if (isAlias(node)) this.#aliases.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
    return document;
  }

  line(node: unknown): number {
    return this.#position(node).line;
  }

  column(node: unknown): number {
    return this.#position(node).col - 1;
  }

  #position(node: unknown): { line: number; col: number } {
    return isNode(node) && node.range ? this.#positions.linePos(node.range[0]) : { line: 1, col: 1 };
  }
}

function isNull(node: unknown): boolean {
  return !node || (isScalar(node) && node.type === "PLAIN" && NULL.test(node.source ?? ""));
}
