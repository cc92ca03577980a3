// What the bundles of the library and of the command have in common.
import { readFileSync } from "node:fs";

const { dependencies, peerDependencies, imports, version } = JSON.parse(readFileSync("package.json", "utf8"));

export const define = { PACKAGE_VERSION: JSON.stringify(version) };

/** All that is left to load on demand, given the dependencies that a usual start needs, which are `bundled`. */
export function externals(bundled) {
  return Object.keys({ ...dependencies, ...peerDependencies, ...imports }).filter((name) => !bundled.includes(name));
}
