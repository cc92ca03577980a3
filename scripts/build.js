// Bundles src into dist. Node loads a few large files much faster than many small ones, and start-up time counts.
//
//   server.js, chunks/   the library, as ES modules
//   command.js           the command, as one function that holds every module and runs each when it is first imported
//   kindred.js           the loader, which calls that function
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { replaceFiles } from "./replace-files.js";

const { dependencies, version } = JSON.parse(readFileSync("package.json", "utf8"));

/** Dependencies that a usual start loads. The others stay in node_modules, and are imported on demand. */
const IN_LIBRARY = ["@bufbuild/protobuf", "sorted-btree"];
const IN_COMMAND = [...IN_LIBRARY, "classic-level", "commander", "string-width", "yaml"];

// Only the JavaScript of classic-level can be bundled. Its native half is installed, so package.json pins its version.
const installedLevelBinding = {
  name: "installed-level-binding",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\/binding$/ }, ({ resolveDir }) =>
      resolveDir.endsWith("classic-level") ? { path: "classic-level/binding.js", external: true } : undefined,
    ),
};

function bundle(bundled, options) {
  return build({
    outdir: "dist",
    bundle: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    external: Object.keys(dependencies).filter((name) => !bundled.includes(name)),
    metafile: true,
    write: false,
    logLevel: "warning",
    ...options,
  });
}

const [library, command, loader] = await Promise.all([
  bundle(IN_LIBRARY, {
    entryPoints: { server: "src/server/index.ts" },
    chunkNames: "chunks/[name]-[hash]",
    splitting: true,
    sourcemap: true,
    sourcesContent: false,
  }),
  bundle(IN_COMMAND, {
    entryPoints: { command: "src/cli/main.ts" },
    format: "cjs",
    banner: { js: "(function (require, saveCodeCache) {" },
    footer: { js: "})" },
    supported: { "dynamic-import": false },
    logOverride: { "empty-import-meta": "error" },
    define: { PACKAGE_VERSION: JSON.stringify(version) },
    plugins: [installedLevelBinding],
  }),
  bundle([], { entryPoints: { kindred: "src/cli/loader.ts" } }),
]);

const [{ path: commandPath, text }] = command.outputFiles;
// The loader reads ASCII, which needs no decoding. esbuild escapes other characters everywhere but in patterns.
const commandText = text.replace(/[^\0-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
const outputs = new Map([
  ...[...library.outputFiles, ...loader.outputFiles].map(({ path, text }) => [path, text]),
  [commandPath, `// ${createHash("sha256").update(commandText).digest("hex")}\n${commandText}`],
  [resolve("dist/THIRD-PARTY-LICENSES.txt"), licences([library, command])],
]);

replaceFiles("dist/chunks", outputs);

/** The licence of each package that has code in the bundles. */
function licences(builds) {
  const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const sections = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const texts =
      files.length > 0
        ? files.map((file) => readFileSync(join(folder, file), "utf8"))
        : inputs.filter((input) => input.startsWith(`${folder}/`)).flatMap(copyrightHeader);
    if (texts.length === 0) throw new Error(`${name} is bundled, but its licence text was not found.`);
    return [`${name} ${version} (${license})`, ...new Set(texts.map((text) => text.trim()))].join("\n\n");
  });
  return `${sections.join(`\n\n${"=".repeat(80)}\n\n`)}\n`;
}

/** Some packages have no licence file, and state their terms at the top of each source file. */
function copyrightHeader(file) {
  return /^\/\/ Copyright.*\n(\/\/.*\n)*/.exec(readFileSync(file, "utf8"))?.[0].replace(/^\/\/ ?/gm, "") ?? [];
}
