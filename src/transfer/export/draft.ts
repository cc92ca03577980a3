// An export's folder while it is written. Everything goes into a subfolder that marks it as unfinished, and moves up
// once it is on disk. Making that subfolder is also how one export claims the folder against another.
import { mkdir, open, readdir, rename, rm, rmdir, type FileHandle } from "node:fs/promises";
import { dirname, join } from "node:path";
import { toBuffer, type Bytes } from "../../protocol/bytes.js";
import { StatusError } from "../../protocol/status.js";
import { OVERALL_SUFFIX } from "../managed/metadata.js";
import { checkFinished, UNFINISHED } from "./unfinished.js";

/** What a file system or its browser puts in a folder that people call empty. */
const HARMLESS = ["lost+found", ".DS_Store", UNFINISHED];

export interface DraftFile {
  append(content: Bytes | Buffer): Promise<void>;
  /** Resolves when the file is on disk. */
  close(): Promise<void>;
}

export class Draft {
  readonly #open = new Set<FileHandle>();
  readonly #folders = new Set<string>();

  /** @param isNew Whether the export made the folder. */
  private constructor(
    readonly folder: string,
    private readonly isNew: boolean,
  ) {}

  /** The folder must be empty, or not exist. */
  static async begin(folder: string): Promise<Draft> {
    checkFinished(folder);
    const taken = (cause: string): StatusError => new StatusError("ALREADY_EXISTS", `${folder} ${cause}`);
    const rethrow = (cause: string) => (error: NodeJS.ErrnoException) => {
      throw error.code === "EEXIST" ? taken(cause) : error;
    };
    const made = await mkdir(folder, { recursive: true }).catch(rethrow("is a file. An export needs a folder."));
    const draft = new Draft(folder, made !== undefined);
    await mkdir(draft.pathOf("")).catch(
      rethrow("holds an export that is still being written, or was never finished. Delete it, or name another folder."),
    );
    if ((await readdir(folder)).every((name) => HARMLESS.includes(name))) return draft;
    await rmdir(draft.pathOf(""));
    throw taken("is not empty, and an export never overwrites files. Name a new folder.");
  }

  /** Where a file of the export is until `publish`. */
  pathOf(name: string): string {
    return join(this.folder, UNFINISHED, name);
  }

  async create(name: string): Promise<DraftFile> {
    await mkdir(dirname(this.pathOf(name)), { recursive: true });
    for (let folder = dirname(name); folder !== "."; folder = dirname(folder)) this.#folders.add(folder);
    const handle = await open(this.pathOf(name), "wx");
    this.#open.add(handle);
    return {
      append: (content) => handle.writeFile(typeof content === "string" ? toBuffer(content) : content),
      close: async () => {
        await handle.sync();
        this.#open.delete(handle);
        await handle.close();
      },
    };
  }

  async write(name: string, content: Bytes | Buffer): Promise<void> {
    const file = await this.create(name);
    await file.append(content);
    await file.close();
  }

  /** Google's tools know nothing of the mark, so the file by which they know an export comes last. */
  async publish(): Promise<void> {
    for (const folder of this.#folders) await syncFolder(this.pathOf(folder));
    const names = await readdir(this.pathOf(""));
    names.sort((a, b) => Number(a.endsWith(OVERALL_SUFFIX)) - Number(b.endsWith(OVERALL_SUFFIX)));
    for (const name of names) await rename(this.pathOf(name), join(this.folder, name));
    await rmdir(this.pathOf(""));
    await syncFolder(this.folder);
    if (this.isNew) await syncFolder(dirname(this.folder));
  }

  async discard(): Promise<void> {
    await Promise.all([...this.#open].map((handle) => handle.close()));
    await rm(this.pathOf(""), { recursive: true, force: true });
    if (this.isNew) await rmdir(this.folder);
  }
}

/** Windows, and some network file systems, cannot sync a folder. */
async function syncFolder(path: string): Promise<void> {
  const handle = await open(path).catch(() => undefined);
  await handle?.sync().catch(() => {});
  await handle?.close();
}
