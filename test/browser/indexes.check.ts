import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { from, where } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { cellsOf, expectNoMarkup, MARKUP, openConsole } from "./support.js";

const DECLARED = "indexes:\n\n- kind: Task\n  properties:\n  - name: tags\n  - name: due\n    direction: desc\n";
const BYTES = expect.stringMatching(/^[1-9]\d* B$/);

test("it shows each index's state, use and size, and all as YAML", async () => {
  const indexFile = join(tempDir(), "index.yaml");
  writeFileSync(indexFile, DECLARED);
  const { db, page, field } = await openConsole({ indexFile });
  await db.seed("Task", { a: { tags: ["x", "y"], due: 1 }, b: { tags: "x", due: 2 }, c: { due: 3 } });
  await page.goto("indexes");
  await cellsOf(field("Indexes")).toEqual([["Task", "tagsdue", "Ready", "Index file", "Never used", "3", BYTES, ""]]);
  expect(await field("YAML").textContent()).toBe(DECLARED);
  await cellsOf(field("Built-in indexes")).toContainEqual(["Task(due)", "6", "None"]);

  await db.query(from("Task", { filter: where("tags", "=", "x"), order: ["-due"] }));
  await cellsOf(field("Indexes")).toEqual([["Task", "tagsdue", "Ready", "Index file", "1 query", "3", BYTES, ""]]);
});

test("an index can be created and deleted", async () => {
  const { db, page, button, field, see } = await openConsole();
  await db.seed(MARKUP, { a: { [MARKUP]: 1, b: 2 } });
  await page.goto("indexes");
  await button("New index").click();
  await field("Kind").fill(MARKUP);
  await field("Property 1").fill(MARKUP);
  await field("Property 2").fill("b");
  await field("Direction 2").selectOption("descending");
  await button("Create").click();
  await cellsOf(field("Indexes")).toEqual([[MARKUP, `${MARKUP}b`, "Ready", "Admin API", "Never used", "1", BYTES, ""]]);
  await button("Delete the index").click();
  await expectNoMarkup(page);
  await button("Delete").click();
  await see("No composite indexes");
});
