// The package's entry points, with the chunks that they share, so that each class exists once.
import { bundle } from "./bundle.js";

const ENTRY_POINTS = Object.entries({ index: "library/index", testing: "library/testing", server: "server/index" });
const BUNDLED = ["@bufbuild/protobuf", "sorted-btree"];

/** Builds ES modules (`"esm"`), or CommonJS (`"cjs"`) for Jest, where neither `import()` nor `require` loads those. */
export async function buildLibrary(format) {
  const letter = format === "esm" ? "m" : "c";
  const input = Object.fromEntries(ENTRY_POINTS.map(([name, module]) => [name, `src/${module}.ts`]));
  const { files, inputs } = await bundle(input, BUNDLED, {
    format,
    entryFileNames: `library/[name].${letter}js`,
    chunkFileNames: `library/chunks/[name]-[hash].${letter}js`,
  });
  // Both formats name the one set of declarations that `npm run build:types` makes.
  const declarations = ENTRY_POINTS.map(([name, module]) => [
    `library/${name}.d.${letter}ts`,
    `export * from "../types/${module}.js";\n`,
  ]);
  return { files: [...files, ...declarations], inputs };
}
