// datastore-indexes.xml, and the generated file beside it.
import { XMLParser, XMLValidator, type XMLMetaData } from "fast-xml-parser";
import { encodeUtf8, type Bytes } from "../../protocol/bytes.js";
import { messageOf } from "../../protocol/status.js";
import type { IndexDefinition } from "../definition.js";
import { checkKnown, COLUMN_FIELDS, Fault, lineAt, readColumn, readFlag, readName } from "./document.js";
import type { Fields, IndexDocument, IndexEntry } from "./document.js";

const ROOT = "datastore-indexes";
const ATTRIBUTES = ":@";
const TEXT = "#text";
const METADATA = XMLParser.getMetaDataSymbol() as symbol;
const NOT_IN_XML = /[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/;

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

interface Element extends Fields {
  /** The children, all of which must have this tag and only these attributes. */
  children(tags: readonly string[], attributes: readonly string[]): Element[];
}

export function parseXml(text: string): IndexDocument {
  const [root, second] = text.trim() === "" ? [] : elementsOf(text, parse(text), 1, [ROOT], ["autoGenerate"]);
  if (second) throw new Fault(second.line, `a second <${ROOT}>; put all indexes in one`);
  return {
    entries: root?.children(["datastore-index"], ["kind", "ancestor", "source"]).map(readEntry) ?? [],
    autoGenerate: (root && readFlag(root, "autoGenerate")) ?? true,
    insert: (source, definition, newline) => {
      const lines = (xml: string): Bytes => encodeUtf8(xml).replaceAll("\n", newline);
      const entry = formatEntry(definition, /^[ \t]+(?=<datastore-index\s)/m.exec(text)?.[0] ?? "  ");
      if (!root) return source + lines(`<${ROOT}>\n${entry}</${ROOT}>\n`);
      const closingTag = source.lastIndexOf(`</${ROOT}`);
      if (closingTag < 0) return source.replace(/(?<=<datastore-indexes[^>]*)\//, () => lines(`>\n${entry}</${ROOT}`));
      const head = source.slice(0, closingTag);
      return head + lines(/[\r\n]$/.test(head) ? entry : `\n${entry}`) + source.slice(closingTag);
    },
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

function readEntry(element: Element): IndexEntry {
  const columns = element.children(["property"], COLUMN_FIELDS).map((property) => {
    property.children([], []);
    return readColumn(property);
  });
  const definition = { kind: readName(element, "kind"), ancestor: readFlag(element, "ancestor") ?? false, columns };
  return { definition, generated: element.get("source")?.text === "auto", line: element.line };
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
      return {
        line,
        get: (name) => (values[name] === undefined ? undefined : { text: values[name], line }),
        children: (...allowed) => elementsOf(text, node[tag] as XmlNode[], line, ...allowed),
      };
    });
}

function formatEntry({ kind, ancestor, columns }: IndexDefinition, step: string): string {
  const properties = columns.map(
    ({ name, descending }) =>
      `${step}${step}<property name=${quote(name)} direction="${descending ? "desc" : "asc"}"/>\n`,
  );
  const start = `<datastore-index kind=${quote(kind)} ancestor="${ancestor}" source="auto">`;
  return `${step}${start}\n${properties.join("")}${step}</datastore-index>\n`;
}

/** An attribute's value, in ASCII so that it suits whatever encoding the file declares. */
function quote(name: string): string {
  if (NOT_IN_XML.test(name)) throw new Fault(1, `XML cannot hold the name ${JSON.stringify(name)}; use an index.yaml`);
  return `"${name.replace(/[^ -~]|[&<>"]/gu, (char) => `&#${char.codePointAt(0)};`)}"`;
}
