// The command, as one function that holds every module and runs each when it is first imported, and the loader that calls
// it. esbuild makes them, because it puts off the `require` of an external package too.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { build } from "esbuild";
import { define, externals } from "./bundling.js";

const external = externals([
  "@bufbuild/protobuf",
  "classic-level",
  "commander",
  "sorted-btree",
  "string-width",
  "yaml",
]);

// Only the JavaScript of classic-level can be bundled. Its native half is installed, so package.json pins its version.
const installedLevelBinding = {
  name: "installed-level-binding",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\/binding$/ }, ({ resolveDir }) =>
      resolveDir.endsWith("classic-level") ? { path: "classic-level/binding.js", external: true } : undefined,
    ),
};

// A file that is imported with `?raw` gives its text, as in Vitest.
const rawText = {
  name: "raw-text",
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.ts$/ }, ({ path, suffix }) =>
      suffix === "?raw" ? { contents: readFileSync(path), loader: "text" } : undefined,
    ),
};

async function bundle(entryPoint) {
  const { outputFiles, metafile } = await build({
    entryPoints: [entryPoint],
    bundle: true,
    format: "cjs",
    platform: "node",
    target: "node20.19",
    supported: { "dynamic-import": false },
    external,
    define,
    plugins: [installedLevelBinding, rawText],
    logLevel: "warning",
    logOverride: { "empty-import-meta": "error" },
    metafile: true,
    write: false,
  });
  return { text: outputFiles[0].text, inputs: Object.keys(metafile.inputs) };
}

export async function buildCommand() {
  const [main, loader] = await Promise.all([bundle("src/cli/main.ts"), bundle("src/cli/loader.ts")]);
  // The loader reads ASCII, which needs no decoding. esbuild escapes other characters everywhere but in patterns.
  const ascii = main.text.replace(/[^\0-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const hash = createHash("sha256").update(ascii).digest("hex");
  return {
    files: [
      ["command.js", `// ${hash}\n(function (require, saveCodeCache) {\n${ascii}})\n`],
      ["kindred.js", loader.text],
    ],
    inputs: main.inputs,
  };
}
