// An XML file of settings, with the line of every element.
import { XMLParser, XMLValidator, type XMLMetaData } from "fast-xml-parser";
import { messageOf } from "../../protocol/status.js";
import { checkKnown, Fault, type Fields, lineAt, type Section } from "./document.js";

const ATTRIBUTES = ":@";
const TEXT = "#text";
const METADATA = XMLParser.getMetaDataSymbol() as symbol;

const parser = new XMLParser({
  preserveOrder: true,
  captureMetaData: true,
  ignoreAttributes: [/^xmlns\b/, /^xsi:/],
  attributeNamePrefix: "",
  ignorePiTags: true,
  trimValues: false,
  parseTagValue: false,
  htmlEntities: true, // This is also the switch for `&#233;`.
});

/** An element, whose one other key is its tag and holds its children, or a run of text. */
interface XmlNode {
  readonly [ATTRIBUTES]?: Record<string, string>;
  readonly [TEXT]?: string;
  readonly [key: string | symbol]: unknown;
}

export interface Element extends Fields {
  readonly tag: string;
  /** What it holds, which must be text alone. */
  text(): string;
  /** The children, all of which must have this tag and only these attributes. */
  children(tags: readonly string[], attributes: readonly string[]): Element[];
}

/** The one element at the top, or nothing if the text is blank. `subject` is what the file lists, in the plural. */
export function readXml(
  text: string,
  subject: string,
  tag: string,
  attributes: readonly string[],
): Element | undefined {
  const [root, second] = text.trim() === "" ? [] : elementsOf(text, parse(text), 1, [tag], attributes);
  if (second) throw new Fault(second.line, `a second <${tag}>; put all ${subject} in one`);
  return root;
}

/** Reads child elements as YAML's keys are read: `<bucket-size>` is `bucket_size`. */
export function sectionOf(element: Element, keys: readonly string[]): Section {
  const tagOf = (name: string): string => name.replaceAll("_", "-");
  const children = element.children(keys.map(tagOf), []);
  const all = (name: string): Element[] => children.filter(({ tag }) => tag === tagOf(name));
  const one = (name: string): Element | undefined => {
    const [first, second] = all(name);
    if (second) throw new Fault(second.line, `a second <${second.tag}> in one <${element.tag}>`);
    return first;
  };
  return {
    line: element.line,
    get: (name) => one(name) && { text: one(name)!.text(), line: one(name)!.line },
    section: (name, inner) => one(name) && sectionOf(one(name)!, inner),
    sections: (name, inner) => all(name).map((child) => sectionOf(child, inner)),
  };
}

function parse(text: string): XmlNode[] {
  const verdict = XMLValidator.validate(text);
  if (verdict !== true) throw new Fault(verdict.err.line, `not valid XML: ${verdict.err.msg.replace(/\s+/g, " ")}`);
  try {
    return parser.parse(text) as XmlNode[];
  } catch (error) {
    throw new Fault(1, `not valid XML: ${messageOf(error).replace(/\s+/g, " ")}`);
  }
}

function elementsOf(
  text: string,
  nodes: readonly XmlNode[],
  parentLine: number,
  tags: readonly string[],
  attributes: readonly string[],
): Element[] {
  const stray = nodes.find((node) => node[TEXT]?.trim())?.[TEXT];
  if (stray) throw new Fault(parentLine, `stray text ${JSON.stringify(stray.trim())} in this element`);

  return nodes
    .filter((node) => node[TEXT] === undefined)
    .map((node) => {
      const tag = Object.keys(node).find((key) => key !== ATTRIBUTES)!;
      const line = lineAt(text, (node[METADATA] as XMLMetaData).startIndex!);
      const values = node[ATTRIBUTES] ?? {};
      checkKnown("element", { text: tag, line }, tags);
      for (const name of Object.keys(values)) checkKnown("attribute", { text: name, line }, attributes);
      const content = node[tag] as XmlNode[];
      return {
        tag,
        line,
        text: () => {
          if (content.some((child) => child[TEXT] === undefined))
            throw new Fault(line, `<${tag}> takes a single value`);
          return content
            .map((child) => child[TEXT])
            .join("")
            .trim();
        },
        get: (name) => (values[name] === undefined ? undefined : { text: values[name], line }),
        children: (...allowed) => elementsOf(text, content, line, ...allowed),
      };
    });
}
