// What the bundles of the library and of the command have in common.
import { readFileSync } from "node:fs";
import { build } from "rolldown";

const { dependencies, peerDependencies, imports, version } = JSON.parse(readFileSync("package.json", "utf8"));
const PACKAGES = Object.keys({ ...dependencies, ...peerDependencies, ...imports });

// A file that is imported with `?raw` gives its text, as in Vitest.
const rawText = {
  name: "raw-text",
  load: {
    filter: { id: /\?raw$/ },
    handler: (id) => ({ code: readFileSync(id.replace("?raw", ""), "utf8"), moduleType: "text" }),
  },
};

// Only the JavaScript of classic-level can be bundled. Its native half is installed, so package.json pins its version.
const installedLevelBinding = {
  name: "installed-level-binding",
  resolveId: {
    filter: { id: /^\.\/binding$/ },
    handler: (_, importer) =>
      importer.includes("classic-level") ? { id: "classic-level/binding.js", external: true } : undefined,
  },
};

/**
 * Splits what `input` reaches into chunks, by what always loads together. Gives them as `files`, pairs of a name and a
 * text, with the paths of their `inputs`.
 * @param bundled The dependencies that a usual start needs. The others stay in node_modules.
 */
export async function bundle(input, bundled, output) {
  const installed = PACKAGES.filter((name) => !bundled.includes(name));
  const { output: chunks } = await build({
    input,
    platform: "node",
    external: (id) => installed.some((name) => id === name || id.startsWith(`${name}/`)),
    transform: { target: "node20.19", define: { PACKAGE_VERSION: JSON.stringify(version) } },
    plugins: [rawText, installedLevelBinding],
    checks: { ineffectiveDynamicImport: false, pluginTimings: false },
    onLog: (level, log, report) => report(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log),
    output: { strict: output.format === "cjs", dynamicImportInCjs: false, comments: false, ...output },
    write: false,
  });
  return {
    files: chunks.map(({ fileName, code }) => [fileName, code]),
    inputs: chunks.flatMap(({ moduleIds }) => moduleIds),
  };
}
