import { readdir, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";

const SLACK_BYTES = 256 * 1024;

/** Throws unless the folder takes as much as LevelDB writes when it opens: its logs once more, as tables. */
export async function proveWritable(folder: string): Promise<void> {
  let bytes = SLACK_BYTES;
  for (const name of await readdir(folder)) if (name.endsWith(".log")) bytes += (await stat(join(folder, name))).size;
  const probe = join(folder, "probe");
  try {
    await writeFile(probe, Buffer.alloc(bytes), { flush: true });
  } finally {
    await rm(probe, { force: true });
  }
}
