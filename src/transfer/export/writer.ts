import type { Call } from "../../protocol/call.js";
import type { EntitiesPage } from "../../protocol/transfer.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Part } from "../manifest.js";

/** Writes a snapshot's entities in one format. */
export interface Writer {
  write(page: EntitiesPage): Promise<void>;
  /** Gives the files that the manifest has to list, those of tasks last. `time` is the snapshot's, in microseconds. */
  finish(time: number): Promise<Part[]>;
}

/** As `map`, but gives way to other calls. */
export async function convertEach(
  entities: Iterable<Bytes>,
  convert: (entity: Bytes) => Bytes,
  call: Call,
): Promise<Bytes[]> {
  const converted: Bytes[] = [];
  for (const entity of entities) {
    if (converted.push(convert(entity)) % 16 === 0 && call.isPauseDue()) await call.pause();
  }
  return converted;
}
