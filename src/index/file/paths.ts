import { dirname, extname, join } from "node:path";

export function isXml(path: string): boolean {
  return extname(path).toLowerCase() === ".xml";
}

/** Where generated entries go: into index.yaml itself, but into a second file beside datastore-indexes.xml. */
export function generatedPathOf(path: string): string {
  return isXml(path) ? join(dirname(path), "appengine-generated", "datastore-indexes-auto.xml") : path;
}
