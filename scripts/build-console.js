// Bundles the web app in console/ into one module of strings, which the server imports as `#console-assets` at the first
// request for a page. Being a module, it is found wherever the package's code is, and by whatever bundles that again.
import { readFileSync } from "node:fs";
import { basename, extname } from "node:path";
import { build } from "esbuild";

const CONTENT_TYPES = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

export async function buildConsole() {
  const { outputFiles, metafile } = await build({
    entryPoints: ["console/main.tsx", "console/styles/main.css", "console/icon.svg"],
    entryNames: "[name]-[hash]",
    outdir: "dist",
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox125", "safari17.5"],
    loader: { ".svg": "copy", ".woff2": "file" },
    logLevel: "warning",
    metafile: true,
    write: false,
  });
  const files = new Map(outputFiles.map(({ path, contents }) => [basename(path), contents]));
  const hashed = (_, stem, extension) =>
    `"${[...files.keys()].find((name) => name.startsWith(`${stem}-`) && name.endsWith(extension))}"`;
  files.set("index.html", readFileSync("console/index.html", "utf8").replace(/"(\w+)(\.\w+)"/g, hashed));

  const assets = [...files].map(([name, contents]) => [
    name,
    { contentType: CONTENT_TYPES[extname(name)], base64: Buffer.from(contents).toString("base64") },
  ]);
  return {
    files: [["console.cjs", `exports.assets = new Map(${JSON.stringify(assets)});\n`]],
    inputs: Object.keys(metafile.inputs),
  };
}
