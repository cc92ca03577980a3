// Bundles src into dist. Node loads a few large files much faster than many small ones, and start-up time counts.
import { resolve } from "node:path";
import { buildCommand } from "./build-command.js";
import { buildConsole } from "./build-console.js";
import { buildLibrary } from "./build-library.js";
import { licences } from "./licences.js";
import { replaceFiles } from "./replace-files.js";

/** Each has its `files`, as pairs of a path in dist and a text, and the paths of its `inputs`. */
const parts = await Promise.all([buildLibrary("esm"), buildLibrary("cjs"), buildCommand(), buildConsole()]);

// As CommonJS, the command starts without Node's loader of ES modules. The bundles look for their `imports` here too.
const scope = { type: "commonjs", imports: { "#console-assets": "./console.cjs" } };

const files = [
  ["package.json", `${JSON.stringify(scope)}\n`],
  ...parts.flatMap(({ files }) => files),
  ["THIRD-PARTY-LICENSES.txt", licences(parts.flatMap(({ inputs }) => inputs))],
];
replaceFiles("dist/library", new Map(files.map(([name, text]) => [resolve("dist", name), text])));
