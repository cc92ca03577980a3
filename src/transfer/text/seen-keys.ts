// The keys that a file's rows have had so far. A file may be far larger than memory, so the earlier ones move to disk.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ClassicLevel } from "classic-level";
import { detach, toBuffer, type Bytes } from "../../protocol/bytes.js";
import { messageOf, StatusError } from "../../protocol/status.js";

const MAX_HELD_BYTES = 8 * 1024 * 1024;
/** What a key is taken to weigh in memory besides its content. */
const OVERHEAD_BYTES = 64;
/** LevelDB maps each open file into memory. */
const LEVEL_OPTIONS = { maxOpenFiles: 74, keyEncoding: "buffer" };
/** classic-level leaks memory on an empty value. */
const PRESENT = "=";

export class SeenKeys {
  readonly #held = new Set<Bytes>();
  #heldBytes = 0;
  #folder: string | undefined;
  #moved: ClassicLevel<Buffer> | undefined;

  constructor(private readonly maxHeldBytes = MAX_HELD_BYTES) {}

  /** Gives whether the key is new. */
  add(key: Bytes): boolean {
    if (this.#held.has(key) || this.#moved?.getSync(toBuffer(key)) !== undefined) return false;
    this.#held.add(detach(key));
    this.#heldBytes += key.length + OVERHEAD_BYTES;
    return true;
  }

  /** Passes on runs of rows whose keys are added here. It makes room between them, and clears up after the last. */
  async *over<Run>(runs: AsyncIterable<Run>): AsyncGenerator<Run> {
    try {
      for await (const run of runs) {
        yield run;
        if (this.#heldBytes > this.maxHeldBytes) await this.#moveToDisk().catch(failWithoutRoom);
      }
    } finally {
      await this.#moved?.close();
      if (this.#folder) await rm(this.#folder, { recursive: true, force: true });
    }
  }

  async #moveToDisk(): Promise<void> {
    this.#folder ??= await mkdtemp(join(tmpdir(), "kindred-keys-"));
    this.#moved ??= new (await import("classic-level")).ClassicLevel(this.#folder, LEVEL_OPTIONS);
    await this.#moved.open();
    const batch = this.#moved.batch();
    for (const key of this.#held) batch.put(toBuffer(key), PRESENT);
    await batch.write();
    this.#held.clear();
    this.#heldBytes = 0;
  }
}

function failWithoutRoom(error: unknown): never {
  throw new StatusError(
    "RESOURCE_EXHAUSTED",
    `Cannot keep the rows' keys in ${tmpdir()}, to find repeats (${messageOf(error)}). Set TMPDIR to a folder with room.`,
  );
}
