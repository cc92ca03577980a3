// The files that the target `transfer` imports, written without a server, and what it reads back from exports.
import { createHash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { writeKey } from "../../src/data/key.js";
import { Database } from "../../src/data/partition.js";
import { writeTime } from "../../src/data/time.js";
import * as wire from "../../src/data/value.js";
import type { Bytes } from "../../src/protocol/bytes.js";
import { Call } from "../../src/protocol/call.js";
import type { Page } from "../../src/protocol/transfer.js";
import { bytesField, bytesTag, varint, varintField, varintTag } from "../../src/protocol/wire.js";
import { Export } from "../../src/transfer/export/export.js";
import { readLog } from "../../src/transfer/managed/log.js";
import { readSetMetadata } from "../../src/transfer/managed/metadata.js";
import { booleanValue, stringValue } from "../../src/transfer/text/cells.js";
import { PROJECT } from "../client/client.js";
import { bodyOf, itemOf, KIND, PARTITION, shopOf, type Item } from "../model/item.js";
import { times } from "../model/random.js";

const PAGE = 500;
const { Type, plainValue } = wire;
const KEY_START = writeKey(Database.of(PROJECT, "").partition("", "", PARTITION.namespaceId), "");

const element = (kind: string, id: number): Bytes =>
  bytesField(bytesTag(2), bytesField(bytesTag(1), kind) + varintField(varintTag(2), id));

/** `entityOf(item)` as a server stores it. The protobuf library would take minutes for a gigabyte. */
function storedFormOf(item: Item): Bytes {
  const values = {
    active: booleanValue(item.active),
    body: { ...stringValue(bodyOf(item)), excluded: true },
    category: stringValue(item.category),
    created: plainValue(Type.timestamp, writeTime(item.created * 1000)),
    place: plainValue(Type.geoPoint, wire.joinGeoPoint(item.latitude, -2 * item.latitude)),
    price: wire.doubleValue(item.price),
    region: plainValue(Type.integer, varint(item.region)),
    stock: plainValue(Type.integer, varint(item.stock)),
    tags: plainValue(Type.array, wire.joinArray(item.tags.map((tag) => wire.joinValue(stringValue(tag))))),
    title: stringValue(item.title),
  };
  return wire.joinEntity(
    KEY_START + element("Shop", shopOf(item.id)) + element(KIND, item.id),
    Object.entries(values).map(([name, value]) => ({ name, value: wire.joinValue(value) })),
  );
}

/** A managed export of the first `count` items. */
export async function writeExport(folder: string, count: number): Promise<void> {
  async function* readSnapshot(): AsyncGenerator<Page> {
    for (let done = 0; done < count; done += PAGE) {
      const entities = times(Math.min(PAGE, count - done), (i) => storedFormOf(itemOf(done + i + 1)));
      yield { type: "entities", project: PROJECT, database: "", namespace: PARTITION.namespaceId, entities };
    }
  }
  await (await Export.begin(folder, { project: PROJECT, format: "managed" })).run({ readSnapshot }, new Call());
}

const COLUMN_TYPES = {
  id: "int",
  category: "string",
  region: "int",
  price: "double",
  stock: "int",
  created: "timestamp",
  active: "bool",
  tags: "json",
  title: "string",
  latitude: "double",
  body: "text",
};

/** The first `count` items, with as many indexed values each. Gives the flags that import the file. */
export async function writeCsv(file: string, count: number): Promise<string[]> {
  const columns = Object.keys(COLUMN_TYPES) as (keyof typeof COLUMN_TYPES)[];
  const rows = times(count, (i) => {
    const item = itemOf(i + 1);
    const tags = `"${JSON.stringify(item.tags).replaceAll('"', '""')}"`;
    const cells = { ...item, created: new Date(item.created).toISOString(), tags, body: bodyOf(item) };
    return columns.map((column) => cells[column]).join();
  });
  await writeFile(file, `${[columns.join(), ...rows].join("\n")}\n`);
  const types = Object.entries(COLUMN_TYPES).map(([column, type]) => `--type=${column}=${type}`);
  return ["--kind", KIND, "--key", "id", ...types];
}

/** It hashes the records, not the files: two exports of the same entities may cut their shards in different places. */
export async function contentOf(folder: string): Promise<{ bytes: number; hash: string }> {
  const set = join(folder, "all_namespaces", "all_kinds");
  const hash = createHash("sha1");
  let bytes = 0;
  for (const shard of await readSetMetadata(join(set, "all_namespaces_all_kinds.export_metadata"))) {
    for await (const records of readLog(join(set, shard), (read) => (bytes += read))) {
      hash.update([...records].join(""), "latin1");
    }
  }
  return { bytes, hash: hash.digest("hex") };
}
