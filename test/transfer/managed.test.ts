// Managed exports as they reach people: wrapped, renamed, cut short and damaged.
import { mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { toLegacyEntity } from "../../src/legacy/entity.js";
import { toBuffer, toBytes } from "../../src/protocol/bytes.js";
import { EntitySchema } from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import { StatusError } from "../../src/protocol/status.js";
import { LogWriter, readLog } from "../../src/transfer/managed/log.js";
import { overallMetadata, setMetadata } from "../../src/transfer/managed/metadata.js";
import { seed } from "../admin/support.js";
import { expectRefusal } from "../cli/support.js";
import { entities, keyIn, LOCAL } from "../data/arbitraries.js";
import { double, filled, text } from "../data/support.js";
import { join as concat, message, varint } from "../data/wire.js";
import { wireOf } from "../legacy/support.js";
import { entity, key, range, refused, unindexed } from "../support/db.js";
import { tempDir, tempFile } from "../support/files.js";
import { openSite, OVERALL, SET, SHARD } from "./support.js";

const recordOf = (e) => toLegacyEntity(wireOf(EntitySchema, e), { appOf: () => "s~Prod_App" });
const items = (...ids) => ids.map((id) => recordOf(entity(filled(key("Item", id)))));
const logOf = (records) => new LogWriter().frame(records);

function folderWith(files, folder = tempDir()) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? toBuffer(content) : content);
  }
  return folder;
}

/** An export of one shard. */
const filesOf = (records) => ({
  [OVERALL]: overallMetadata([{ path: SET, entities: records.length, bytes: 0 }]),
  [SET]: setMetadata(undefined, ["output-0"], 0, 0),
  [SHARD]: logOf(records),
});

test("records of any length are read as they were written", async () => {
  const nearBlocks = fc.tuple(fc.nat(3), fc.integer({ min: -30, max: 10 })).map(([n, d]) => Math.max(n * 32768 + d, 0));
  const property = fc.asyncProperty(fc.array(fc.oneof(fc.nat(20), nearBlocks), { maxLength: 25 }), async (lengths) => {
    const records = lengths.map((length, i) => String.fromCharCode(i * 10).repeat(length));
    const writer = new LogWriter();
    const read = [];
    for await (const run of readLog(tempFile(Buffer.concat(records.map((r) => writer.frame([r])))))) read.push(...run);
    expect(read.length === records.length && read.every((record, i) => record === records[i])).toBe(true);
  });
  await fc.assert(property, { seed: 20110727, numRuns: 60 });
});

describe("an export is found", () => {
  test("inside the folders that a download and an unzip leave", async () => {
    const site = await openSite();
    const root = folderWith({ [`__MACOSX/bucket/._${OVERALL}`]: "litter", "notes.txt": "" });
    folderWith({ ...filesOf(items(1, 2)), [`._${OVERALL}`]: "litter" }, join(root, "bucket/2020-08-05T16_49_42 (1)"));
    expect((await site.kindred("import", root)).stdout).toMatch(
      /^Imported 2 entities.*\nProject demo.*\n {2}Item {2}2\n$/,
    );
    folderWith(filesOf(items(3)), join(root, "bucket/later"));
    await refused(site.importFrom(root), "holds 2 exports");
    await site.importFrom(join(root, "bucket/later", OVERALL));
    expect(Object.keys(await site.table("Item"))).toEqual(["1", "2", "3"]);
  });

  test("by its pointers, with Windows' slashes, skipped numbers, empty shards and padding", async () => {
    const site = await openSite();
    const padded = Buffer.concat([logOf(items(2))], 65536);
    const folder = folderWith({
      [OVERALL]: overallMetadata([{ path: "a\\b\\export0.export_metadata", entities: 2, bytes: 1 }]),
      "a/b/export0.export_metadata": setMetadata("Item", ["output-0", "output-7", "output-11"], 0, 0),
      ...{ "a/b/output-0": logOf(items(1)), "a/b/output-7": "", "a/b/output-11": padded },
      "a/b/output-1": logOf(items(99)),
    });
    await site.importFrom(folder);
    expect(Object.keys(await site.table("Item"))).toEqual(["1", "2"]);
  });

  test("but not without its overall metadata, except a kind at a time", async () => {
    const site = await openSite();
    const folder = folderWith(filesOf(items(1)));
    rmSync(join(folder, OVERALL));
    await refused(site.importFrom(folder), "unfinished or was not copied whole");
    for (const part of [dirname(SET), SET, SHARD])
      expect((await site.kindred("import", join(folder, part))).stdout).toContain("1 entity");
  });
});

describe("bad input names the place, and what was imported:", () => {
  async function exported() {
    const source = await openSite();
    await seed(source, "Item", 1300, () => ({ text: unindexed(text(100)) }));
    return [await source.exportTo(), await openSite()];
  }

  test("a wrong checksum", async () => {
    const [folder, site] = await exported();
    const shard = readFileSync(join(folder, SHARD));
    shard[shard.indexOf("xxxx", 120_000)] ^= 1;
    writeFileSync(join(folder, SHARD), shard);
    const result = await site.run("import", folder);
    const count = (await site.all()).length;
    expect(count).toBeGreaterThan(500);
    expectRefusal(result, `${join(folder, SHARD)}, record ${count + 1}: The record is damaged at byte `);
    expect(result.stderr).toContain(`checksum is wrong. Imported ${count} entities, up to and including`);
  });

  test("a shard that is cut short, or missing", async () => {
    const [folder, site] = await exported();
    truncateSync(join(folder, SHARD), 1000);
    await refused(site.importFrom(folder), /record \d+: .* the file ends inside it. Imported \d entities/);
    truncateSync(join(folder, SHARD), 0);
    await refused(site.importFrom(folder), /should hold 1,300 entities, but has 0.* Nothing was imported/);
    rmSync(join(folder, SHARD));
    expectRefusal(await site.run("import", folder), /output-0 is missing, though .* lists it.* Nothing was imported/);
  });

  test("a pointer that leaves the export", async () => {
    const site = await openSite();
    const root = folderWith({ secret: logOf(items(1)) });
    const folder = folderWith(
      { ...filesOf([]), [SET]: setMetadata(undefined, ["..\\../../secret"], 0, 0) },
      join(root, "export"),
    );
    await refused(site.importFrom(folder), "which is outside its folder");
  });

  test("an entity that only the server refuses, with the batches that were under way", async () => {
    const site = await openSite({ mode: "classic" });
    const records = items(...range(1200).map((i) => i + 1));
    records[9] = recordOf(entity(filled(key("Item", 10)), { v: { arrayValue: { values: [double(1)] }, meaning: 31 } }));
    const folder = folderWith(filesOf(records));
    await refused(
      site.importFrom(folder),
      /record 10: Property "v".* Imported 9 entities, up to .*record 9\. Imported 500 entities from .*501 to .*1000\. Imported 200 .* Nothing else/,
    );
    expect(await site.all()).toHaveLength(709);
    expect((await site.kindred("import", folder, "--skip-invalid")).stderr).toMatch(
      /Skipped .*record 10: .*\n.*Left out 1 entity/,
    );
    expect(await site.all()).toHaveLength(1199);
  });

  test("a commit whose outcome is not known", async () => {
    const site = await openSite();
    site.server.injectFault({ effect: "errorAfterCommit" });
    expectRefusal(
      await site.run("import", folderWith(filesOf(items(1, 2)))),
      /record 1 to .*record 2 may or may not be imported/,
    );
  });
});

test("the order that ndb's nested structures depend on survives an import and an export", async () => {
  const site = await openSite();
  const element = (name, value) => message(14, message(3, name), varint(4, 1), message(5, value));
  const elements = toBytes(concat(element("a.b.c", varint(1, 1)), element("a.b", ""), element("a.b.c", varint(1, 2))));
  await site.importFrom(folderWith(filesOf([items(1)[0] + elements])));
  expect(readFileSync(join(await site.exportTo(), SHARD), "latin1")).toContain(elements);
});

test("the databases in an emulator's export stay apart, and are not merged on request", async () => {
  const site = await openSite();
  const second = recordOf(entity({ ...key("Item", 1), partitionId: { projectId: "demo", databaseId: "second" } }));
  const folder = folderWith(filesOf([...items(1), second]));
  await refused(site.importFrom(folder, { database: "" }), /record 2: The input holds two .* Imported 1 entity/);
  await site.importFrom(folder);
  expect(await site.all({ databaseId: "second" })).toHaveLength(1);
});

test("Datastore's own statistics are left out, with a word", async () => {
  const site = await openSite();
  const folder = folderWith(filesOf([recordOf(entity(filled(key("__Stat_Total__", "total")))), ...items(1)]));
  expect((await site.kindred("import", folder)).stderr).toContain("Left out 1 entity of Datastore's own kinds");
});

describe("fuzzing", () => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.constantFrom("set", "insert", "remove", "cut"), fc.nat(255)), {
    minLength: 1,
    maxLength: 3,
  });
  function mutate(bytes, edits) {
    for (const [n, edit, byte] of edits) {
      const at = n % (bytes.length || 1);
      const middle = edit === "set" || edit === "insert" ? String.fromCharCode(byte) : "";
      bytes = bytes.slice(0, at) + middle + (edit === "cut" ? "" : bytes.slice(edit === "insert" ? at : at + 1));
    }
    return bytes;
  }
  const records = fc.sample(entities(keyIn(...LOCAL), 2), { seed: 1, numRuns: 40 }).map(recordOf);
  const numRuns = Number(process.env.KINDRED_ROUNDS ?? 150);
  const settings = { seed: Number(process.env.KINDRED_SEED ?? 20170918), numRuns };

  test("damage to any file is refused in words, or changes nothing", async () => {
    const site = await openSite();
    const files = filesOf(records);
    const folder = folderWith(files);
    await site.importFrom(folder);
    const before = await Promise.all(LOCAL.map(site.all));
    const property = fc.asyncProperty(fc.constantFrom(OVERALL, SET, SHARD), edits, async (name, edits) => {
      folderWith({ ...files, [name]: mutate(toBytes(Buffer.from(files[name], "latin1")), edits) }, folder);
      await site.importFrom(folder).then(
        (job) => expect(job.tally.entities).toBe(records.length),
        (error) => expect(error, error.stack).toBeInstanceOf(StatusError),
      );
    });
    await fc.assert(property, settings);
    expect(await Promise.all(LOCAL.map(site.all))).toEqual(before);
  });

  test("records that are damaged under a right checksum are each refused or stored soundly", async () => {
    const site = await openSite();
    const mutants = fc.sample(fc.tuple(fc.constantFrom(...records), edits), { ...settings, numRuns: 40 * numRuns });
    const faults = [];
    // The first record says which project the export is of.
    const folder = folderWith(filesOf([records[0], ...mutants.map((mutant) => mutate(...mutant))]));
    const job = await site.importFrom(folder, { onInvalid: (fault) => faults.push(fault) });
    expect(Math.min(job.tally.entities, faults.length)).toBeGreaterThan(numRuns);
    expect(faults.filter((fault) => !/output-0, record \d+: /.test(fault))).toEqual([]);
    expect(site.logged).toEqual([]);
    await site.rest.expectClean();
  });
});

const cases = process.env.KINDRED_CASES;

test.skipIf(!cases)("real exports import with their known counts, and survive another round", async () => {
  const { exports } = JSON.parse(readFileSync(join(cases, "samples/expected.json"), "utf8"));
  for (const [name, expected] of Object.entries(exports)) {
    const [site, second] = [await openSite(), await openSite()];
    await site.kindred("import", join(cases, "samples/exports", name));
    const counts = {};
    for (const { key } of await site.all()) counts[key.path.at(-1).kind] = (counts[key.path.at(-1).kind] ?? 0) + 1;
    expect(counts, name).toEqual(expected);
    await second.importFrom(await site.exportTo());
    expect(await second.all()).toEqual(await site.all());
  }
});
