// Fails if a folder of src imports from one that is not below it, or goes round the Datastore interface.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import ts from "typescript";

const BASE = ["protocol", "data", "legacy", "messages"];
/** These run against any Datastore, so nothing that they import may lead to the engine or the store. */
const CALLERS = ["client", "cache", "tasks", "transfer", "models", "trace"];
const HIDDEN_FROM_CALLERS = ["store", "engine"];
/** From the bottom up. */
const LAYERS = [...BASE, "store", "index", "query", "engine", ...CALLERS, "appengine", "server", "library", "cli"];

const folderOf = (file) => file.split(sep)[0];
const heightOf = (file) => LAYERS.indexOf(folderOf(file));

function importsOf(file) {
  return ts
    .preProcessFile(readFileSync(join("src", file), "utf8"))
    .importedFiles.filter(({ fileName }) => fileName.startsWith("."))
    .map(({ fileName }) => join(dirname(file), fileName.replace(/\.js$/, ".ts")));
}

const files = readdirSync("src", { recursive: true }).filter((name) => name.endsWith(".ts"));
const imports = new Map(files.map((file) => [file, importsOf(file)]));

/** A chain of imports from `file` to what is hidden. It leaves out other callers, which are checked by themselves. */
function wayToHidden(file, seen = new Set()) {
  if (HIDDEN_FROM_CALLERS.includes(folderOf(file))) return [file];
  seen.add(file);
  for (const next of imports.get(file) ?? []) {
    const way = seen.has(next) || CALLERS.includes(folderOf(next)) ? undefined : wayToHidden(next, seen);
    if (way) return [file, ...way];
  }
}

const faults = [];
for (const [file, imported] of imports) {
  if (heightOf(file) < 0) faults.push(`src/${file} is in no layer; the layers are ${LAYERS.join(", ")}`);
  for (const higher of imported.filter((other) => heightOf(other) > heightOf(file))) {
    faults.push(`src/${file} imports ${higher}, which is in a higher layer`);
  }
  const way = CALLERS.includes(folderOf(file)) && wayToHidden(file);
  if (way) faults.push(`src/${way.join(" -> ")} goes round the Datastore interface`);
}

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
