import type { IndexDefinition } from "../definition.js";

const PLAIN = /^[\p{L}_][\p{L}\p{N}_.$-]*$/u;
/** Words that YAML 1.1 reads as booleans or null, and `e5`, which some of its readers take for a number. */
const RETYPED = /^(y|n|yes|no|on|off|true|false|null|e-?\d+)$/i;
/** What JSON leaves raw in a string, but YAML 1.1 refuses or takes for a line break. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffd-\uffff]/g;

/** One item of index.yaml's list, as production recommends it: defaults left out, each line ended by a newline. */
export function formatIndexEntry({ kind, ancestor, columns }: IndexDefinition): string {
  let yaml = `- kind: ${scalar(kind)}\n`;
  if (ancestor) yaml += "  ancestor: yes\n";
  if (columns.length > 0) yaml += "  properties:\n";
  for (const { name, descending } of columns) {
    yaml += `  - name: ${scalar(name)}\n`;
    if (descending) yaml += "    direction: desc\n";
  }
  return yaml;
}

/** A spelling on one line that readers of every YAML version take as this very text. */
function scalar(text: string): string {
  if (PLAIN.test(text) && !RETYPED.test(text)) return text;
  return JSON.stringify(text).replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
