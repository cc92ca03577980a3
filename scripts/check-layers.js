// Fails if a folder of src imports from one that is not below it.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import ts from "typescript";

/** From the bottom up. */
const LAYERS = [
  ...["protocol", "data", "legacy", "store", "index", "query", "engine"],
  ...["client", "cache", "tasks", "transfer", "models", "trace", "appengine", "server", "library", "cli"],
];

const layerOf = (path) => LAYERS.indexOf(path.split(sep)[0]);
const faults = [];

for (const file of readdirSync("src", { recursive: true }).filter((name) => name.endsWith(".ts"))) {
  if (layerOf(file) < 0) faults.push(`src/${file} is in no layer; the layers are ${LAYERS.join(", ")}`);
  for (const { fileName } of ts.preProcessFile(readFileSync(join("src", file), "utf8")).importedFiles) {
    if (fileName.startsWith(".") && layerOf(join(dirname(file), fileName)) > layerOf(file)) {
      faults.push(`src/${file} imports ${fileName}, which is in a higher layer`);
    }
  }
}

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
