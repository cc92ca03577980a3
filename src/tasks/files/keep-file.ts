import { readFile } from "node:fs/promises";
import { type Section, setupError, textOf } from "../../index/file/document.js";
import { isXml } from "../../index/file/paths.js";
import { watchFiles } from "../../index/file/watch.js";
import { messageOf } from "../../protocol/status.js";

export interface FileFormat {
  /** What the file lists, in the plural. */
  readonly subject: string;
  /** The element at the top of its XML form. */
  readonly xmlRoot: string;
  readonly keys: readonly string[];
}

/**
 * Gives `apply` the file's top section, or nothing if it is empty, now and after each change. `apply` may throw a
 * `Fault`. The first reading throws a SetupError; a later failure is logged. Gives the function that stops it.
 */
export async function keepFile(
  path: string,
  format: FileFormat,
  log: (message: string) => void,
  apply: (root: Section | undefined) => void,
): Promise<() => void> {
  const load = (): Promise<void> =>
    read(path, format, apply).catch((error: unknown) => {
      throw setupError(path, "cannot read it", error);
    });
  const keepOld = (error: unknown): void => log(`${messageOf(error)} (the ${format.subject} stay as they were)`);
  // Each reading waits for the one before, so that the last change is the one that holds.
  const stop = watchFiles([path], () => void (latest = latest.then(load).catch(keepOld)));
  let latest = load();
  try {
    await latest;
    return stop;
  } catch (error) {
    stop();
    throw error;
  }
}

async function read(
  path: string,
  { subject, xmlRoot, keys }: FileFormat,
  apply: (root: Section | undefined) => void,
): Promise<void> {
  const text = textOf(await readFile(path, "latin1"));
  if (isXml(path)) {
    const { readXml, sectionOf } = await import("../../index/file/xml-tree.js");
    const root = readXml(text, subject, xmlRoot, []);
    apply(root && sectionOf(root, keys));
  } else {
    const { readYaml } = await import("../../index/file/yaml-tree.js");
    readYaml(text, subject, (tree) => apply(tree.root(keys)));
  }
}
