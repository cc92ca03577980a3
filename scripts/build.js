// Bundles src into dist. Node loads a few large files much faster than many small ones, and start-up time counts.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { build } from "esbuild";

const { dependencies, version } = JSON.parse(readFileSync("package.json", "utf8"));

/** Dependencies that every start loads, and so are bundled. The others are imported on demand. */
const BUNDLED = ["@bufbuild/protobuf", "lru-cache", "sorted-btree"];

const { metafile } = await build({
  entryPoints: { kindred: "src/cli/main.ts", server: "src/server/index.ts" },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  define: { PACKAGE_VERSION: JSON.stringify(version) },
  sourcemap: true,
  sourcesContent: false,
  metafile: true,
  logLevel: "warning",
});

const current = new Set(Object.keys(metafile.outputs).map((path) => relative("dist/chunks", path)));
for (const name of readdirSync("dist/chunks")) if (!current.has(name)) rmSync(join("dist/chunks", name));
