// A managed export as sources of entities. It follows the pointers in the metadata, and never guesses a name.
import { fromLegacyEntity } from "../../legacy/entity.js";
import { noteOrder } from "../../legacy/order.js";
import type { Bytes } from "../../protocol/bytes.js";
import { invalidArgument } from "../../protocol/status.js";
import { sizeOfListed, type Entries, type Entry, type Source } from "../import/input.js";
import { followPointer, type Guard } from "../paths.js";
import { readLog } from "./log.js";
import { readOverallMetadata, readSetMetadata } from "./metadata.js";

const MAX_METADATA_BYTES = 16 * 1024 * 1024;

async function checkMetadata(file: string, lister: string, guard: Guard): Promise<void> {
  if ((await sizeOfListed(file, lister, guard)) <= MAX_METADATA_BYTES) return;
  throw invalidArgument(`${file} is longer than ${MAX_METADATA_BYTES} bytes, so it is not the metadata of an export.`);
}

/** Every file is found before any entity is read. */
export async function openManaged(overall: string, guard: Guard): Promise<Source[]> {
  await checkMetadata(overall, "its folder", guard);
  const sources: Source[] = [];
  for (const { kind, namespace, path, entities } of await readOverallMetadata(overall)) {
    const file = followPointer(overall, path);
    sources.push({ ...(await openSet(file, overall, guard)), kind, namespace, declared: { entities, file } });
  }
  return sources;
}

export async function openSet(file: string, lister: string, guard: Guard): Promise<Source> {
  await checkMetadata(file, lister, guard);
  const shards = [...new Set(await readSetMetadata(file))].map((shard) => followPointer(file, shard));
  let bytes = 0;
  for (const shard of shards) bytes += await sizeOfListed(shard, file, guard);
  return { bytes, read: (onRead) => readShards(shards, onRead) };
}

export async function* readShards(shards: readonly string[], onRead: (bytes: number) => void): Entries {
  for (const file of shards) {
    let at = 0;
    function* entriesOf(records: Iterable<Bytes>): Generator<Entry> {
      for (const record of records) {
        yield { place: { file, unit: "record", at: ++at }, decode: () => fromLegacyEntity(noteOrder(record)) };
      }
    }
    for await (const records of readLog(file, onRead)) yield entriesOf(records);
  }
}
