// The command as one script, and the loader that runs it. Each chunk is a function there, which V8 neither compiles nor
// caches until it is first imported. So a feature that is not used costs a start no more than the reading of its text.
import { createHash } from "node:crypto";
import { bundle } from "./bundle.js";

const BUNDLED = ["@bufbuild/protobuf", "classic-level", "commander", "sorted-btree", "string-width", "yaml"];

/** Its text goes into the script. Runs the chunk ./main.js, and the others as they are required. */
function link(chunks, require) {
  const loaded = new Map();
  function load(id) {
    if (!Object.hasOwn(chunks, id)) return require(id);
    if (!loaded.has(id)) {
      const exports = {};
      loaded.set(id, exports);
      chunks[id](exports, load);
      // A copy has values in place of getters, which would cost every call between chunks. No export is ever reassigned.
      loaded.set(id, { ...exports });
    }
    return loaded.get(id);
  }
  load("./main.js");
}

export async function buildCommand() {
  const [main, loader] = await Promise.all([
    bundle("src/cli/main.ts", BUNDLED, { format: "cjs", chunkFileNames: "[name].js" }),
    bundle({ kindred: "src/cli/loader.ts" }, [], { format: "cjs" }),
  ]);
  const chunks = main.files.map(([name, code]) => `"./${name}": function (exports, require) {\n${code}},\n`);
  const script = `(function (require, saveCodeCache) {\n(${link})({\n${chunks.join("")}}, require);\n})\n`;
  // The loader reads ASCII, which needs no decoding.
  const ascii = script.replace(/[^\0-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const hash = createHash("sha256").update(ascii).digest("hex");
  return { files: [["command.js", `// ${hash}\n${ascii}`], ...loader.files], inputs: main.inputs };
}
