import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

/** The licence of each package that has a file among `inputs`, the paths of what was bundled. */
export function licences(inputs) {
  const folders = new Set(
    inputs
      .flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [])
      .map((folder) => resolve(folder)),
  );
  const sections = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const texts =
      files.length > 0
        ? files.map((file) => readFileSync(join(folder, file), "utf8"))
        : inputs.filter((input) => resolve(input).startsWith(`${folder}/`)).flatMap(copyrightHeader);
    if (texts.length === 0) throw new Error(`${name} is bundled, but its licence text was not found.`);
    return [`${name} ${version} (${license})`, ...new Set(texts.map((text) => text.trim()))].join("\n\n");
  });
  return `${sections.join(`\n\n${"=".repeat(80)}\n\n`)}\n`;
}

/** Some packages have no licence file, and state their terms at the top of each source file. */
function copyrightHeader(file) {
  return /^\/\/ Copyright.*\n(\/\/.*\n)*/.exec(readFileSync(file, "utf8"))?.[0].replace(/^\/\/ ?/gm, "") ?? [];
}
