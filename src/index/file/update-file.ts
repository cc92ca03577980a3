// Read, change and replace a small file that other processes, and its owner's editor, may be changing too.
//
// The draft of the new content doubles as the lock. A writer creates a draft of its own beside the file, and goes on
// only if it then sees no other; renaming the draft over the file both commits and unlocks. A draft that a dead process
// left is deleted after a few seconds. That is safe even if its writer was only slow: its rename fails, and it retries.
import { randomUUID } from "node:crypto";
import { constants } from "node:fs";
import * as fs from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { toBuffer, type Bytes } from "../../protocol/bytes.js";
import { Turns } from "../../store/turns.js";

const ABANDONED_AFTER_MS = 5000;
const GIVE_UP_AFTER_MS = 30_000;

/** Gives the new content, or undefined to leave the file alone. It may be called more than once. */
type Change = (content: Bytes) => Bytes | undefined;

/** The updates of this process. Waiting for one another is cheaper than competing. */
const turns = new Turns();

/** A missing file is empty. */
export async function readContent(path: string): Promise<Bytes> {
  return (await unlessMissing(fs.readFile(path, "latin1"))) ?? "";
}

/** Whether the file was changed. It keeps its permissions and owner, and a symlink stays one. */
export function updateFile(path: string, change: Change): Promise<boolean> {
  return turns.take(async () => {
    const target = await targetOf(path);
    const deadline = performance.now() + GIVE_UP_AFTER_MS;
    for (let attempt = 1; performance.now() < deadline; attempt++) {
      const outcome = await tryUpdate(target, change);
      if (outcome !== "retry") return outcome === "changed";
      await sleep(Math.random() * Math.min(2 ** attempt, 200));
    }
    throw new Error("other programs keep changing it");
  });
}

/** The file that `path` leads to. Its folder exists afterwards, though it may not. */
async function targetOf(path: string): Promise<string> {
  const existing = await unlessMissing(fs.realpath(path));
  if (existing) return existing;
  await fs.mkdir(dirname(path), { recursive: true });
  const folder = await fs.realpath(dirname(path));
  const isLink = (await unlessMissing(fs.lstat(path)))?.isSymbolicLink();
  return isLink ? targetOf(resolve(folder, await fs.readlink(path))) : join(folder, basename(path));
}

async function tryUpdate(target: string, change: Change): Promise<"changed" | "unchanged" | "retry"> {
  const prefix = `.${basename(target)}.kindred-`;
  const draftPath = join(dirname(target), prefix + randomUUID());
  const draft = await fs.open(draftPath, "wx");
  try {
    if (await hasRival(draftPath, prefix, (await draft.stat()).mtimeMs)) return "retry";
    const before = await readContent(target);
    const after = change(before);
    if (after === undefined) return "unchanged";

    await copyPermissions(target, draft);
    await draft.writeFile(toBuffer(after));
    await draft.sync();
    await draft.close();
    if ((await readContent(target)) !== before) return "retry"; // Editors take no lock.
    try {
      await fs.rename(draftPath, target);
    } catch (error) {
      if (hasCode(error, "ENOENT")) return "retry";
      // A file that is mounted into a container by itself cannot be replaced, but one write can extend it.
      if (!hasCode(error, "EBUSY") || !after.startsWith(before)) throw error;
      await fs.appendFile(target, toBuffer(after.slice(before.length)));
    }
    return "changed";
  } finally {
    await draft.close();
    await fs.rm(draftPath, { force: true });
  }
}

/** @param now By the file system's clock, which a mounted folder does not share with this process. */
async function hasRival(draftPath: string, prefix: string, now: number): Promise<boolean> {
  const folder = dirname(draftPath);
  const rivals = (await fs.readdir(folder)).filter((name) => name.startsWith(prefix) && name !== basename(draftPath));
  for (const path of rivals.map((name) => join(folder, name))) {
    const stats = await unlessMissing(fs.stat(path));
    if (stats && Math.abs(now - stats.mtimeMs) > ABANDONED_AFTER_MS) await fs.rm(path, { force: true });
  }
  return rivals.length > 0;
}

async function copyPermissions(target: string, draft: fs.FileHandle): Promise<void> {
  const stats = await unlessMissing(fs.stat(target));
  if (!stats) return;
  await fs.access(target, constants.W_OK); // A rename would replace even a read-only file.
  await draft.chown(stats.uid, stats.gid).catch(() => {}); // Only root may give a file away.
  await draft.chmod(stats.mode);
}

function unlessMissing<T>(promise: Promise<T>): Promise<T | undefined> {
  return promise.catch((error: unknown) => {
    if (hasCode(error, "ENOENT")) return undefined;
    throw error;
  });
}

function hasCode(error: unknown, code: string): boolean {
  return (error as NodeJS.ErrnoException).code === code;
}
