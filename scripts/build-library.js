// The package's entry points, with the chunks that they share, so that each class exists once. Rolldown makes them,
// because it joins what always loads together; esbuild makes twice as many chunks, and each costs time to load.
import { readFileSync } from "node:fs";
import { build } from "rolldown";
import { define, externals } from "./bundling.js";

const ENTRY_POINTS = Object.entries({ index: "library/index", testing: "library/testing", server: "server/index" });

const external = externals(["@bufbuild/protobuf", "sorted-btree"]);

// A file that is imported with `?raw` gives its text, as in Vitest.
const rawText = {
  name: "raw-text",
  load: {
    filter: { id: /\?raw$/ },
    handler: (id) => ({ code: readFileSync(id.replace("?raw", ""), "utf8"), moduleType: "text" }),
  },
};

/** Builds ES modules (`"esm"`), or CommonJS (`"cjs"`) for Jest, where neither `import()` nor `require` loads those. */
export async function buildLibrary(format) {
  const letter = format === "esm" ? "m" : "c";
  const { output } = await build({
    input: Object.fromEntries(ENTRY_POINTS.map(([name, module]) => [name, `src/${module}.ts`])),
    platform: "node",
    external: (id) => external.some((name) => id === name || id.startsWith(`${name}/`)),
    transform: { target: "node20.19", define },
    plugins: [rawText],
    checks: { ineffectiveDynamicImport: false },
    onLog: (level, log, report) => report(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log),
    output: {
      format,
      entryFileNames: `library/[name].${letter}js`,
      chunkFileNames: `library/chunks/[name]-[hash].${letter}js`,
      strict: format === "cjs",
      dynamicImportInCjs: false,
      comments: false,
    },
    write: false,
  });
  // Both formats name the one set of declarations that `npm run build:types` makes.
  const declarations = ENTRY_POINTS.map(([name, module]) => [
    `library/${name}.d.${letter}ts`,
    `export * from "../types/${module}.js";\n`,
  ]);
  return {
    files: [...output.map(({ fileName, code }) => [fileName, code]), ...declarations],
    inputs: output.flatMap(({ moduleIds }) => moduleIds),
  };
}
