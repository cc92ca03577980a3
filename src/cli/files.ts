import { lstatSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** Names a temporary folder, which only this user can write to, for what is remembered about the absolute path `subject`. */
export function privateFolder(subject: string): string {
  const uid = process.getuid?.();
  const root = join(tmpdir(), `kindred-${uid ?? "user"}`);
  mkdirSync(root, { recursive: true, mode: 0o700 });
  // Anyone can create that name in a shared temporary folder. Windows gives each user their own.
  const stats = lstatSync(root);
  if (uid !== undefined && (stats.uid !== uid || stats.mode & 0o022)) {
    throw new Error(`others can write to ${root}; remove it, or set TMPDIR to a folder of your own`);
  }
  return join(root, subject.replace(/^(\w):/, "$1"));
}

/** Writes a file in one step, so that parallel writers and readers never see a mix. With `flush`, nor does a power cut. */
export function replaceFile(file: string, content: string | Uint8Array, { flush = false } = {}): void {
  const draft = `${file}.${process.pid}`;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(draft, content, { flush });
  renameSync(draft, file);
}
