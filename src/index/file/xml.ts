// datastore-indexes.xml, and the generated file beside it.
import { encodeUtf8, type Bytes } from "../../protocol/bytes.js";
import type { IndexDefinition } from "../definition.js";
import { COLUMN_FIELDS, Fault, readColumn, readFlag, readName } from "./document.js";
import type { IndexDocument, IndexEntry } from "./document.js";
import { type Element, readXml } from "./xml-tree.js";

const ROOT = "datastore-indexes";
const NOT_IN_XML = /[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/;

export function parseXml(text: string): IndexDocument {
  const root = readXml(text, "indexes", ROOT, ["autoGenerate"]);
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

function readEntry(element: Element): IndexEntry {
  const columns = element.children(["property"], COLUMN_FIELDS).map((property) => {
    property.children([], []);
    return readColumn(property);
  });
  const definition = { kind: readName(element, "kind"), ancestor: readFlag(element, "ancestor") ?? false, columns };
  return { definition, generated: element.get("source")?.text === "auto", line: element.line };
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
