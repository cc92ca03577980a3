// A folder that this version cannot read is refused by name, and its data left as it is.
import { join } from "node:path";
import { ClassicLevel } from "classic-level";
import { expect, it } from "vitest";
import { key, openDb } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { runKindred } from "../support/process.js";

async function withLevel(folder, work) {
  const level = new ClassicLevel(join(folder, "store"));
  return work(level).finally(() => level.close());
}

const rowsIn = (folder) => withLevel(folder, (level) => level.iterator().all());

async function expectRefusal(folder, fragment) {
  const rows = await rowsIn(folder);
  const { status, stderr } = await runKindred(["start", "--host-port", "127.0.0.1:0", "--store", folder], {
    cwd: folder,
  });
  expect({ status, lines: stderr.trim().split("\n") }).toEqual({
    status: 1,
    lines: [expect.stringContaining(fragment)],
  });
  expect(stderr).toContain(folder);
  await expect(openDb({ store: folder })).rejects.toThrow(fragment);
  expect(await rowsIn(folder)).toEqual(rows);
}

it("refuses an unknown format version", async () => {
  const db = await openDb({ store: "disk" });
  await db.put(key("Jar", "a"));
  await db.server.close();
  await withLevel(db.store, (level) => level.put("!meta\0format", "=999"));
  await expectRefusal(db.store, "format version 999");
});

it.each([
  ["text", "user:ann"],
  ["binary", "\0\0\0\x01"],
])("refuses another program's LevelDB, with %s keys", async (_, foreignKey) => {
  const folder = tempDir();
  await withLevel(folder, (level) => level.put(foreignKey, "precious"));
  await expect(openDb({ store: folder })).rejects.toThrow("not Kindred's");
  await expectRefusal(folder, "not Kindred's");
});
