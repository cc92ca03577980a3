import { expect, test } from "vitest";
import { from } from "../support/db.js";
import { cellsOf, openConsole } from "./support.js";

/** For each pattern, rows that its tables must have: a label, and then the poor and the good figure, or one figure. */
const FIGURES = [
  [
    ["Reads", "2", "1"],
    ["Bob then claims 'ace'", "stored"],
  ],
  [
    [2, 1],
    [4, 5],
    [6, 9],
  ].flatMap(([insert, change], indexed) => [
    [`Writes to insert, with ${indexed} indexed`, String(insert)],
    [`Writes to change all, with ${indexed} indexed`, String(change)],
  ]),
  [
    ["Reads", "101", "1"],
    ["Small operations", "0", "100"],
  ],
  [
    ["Reads", "1,001", "11"],
    ["Reads for page 2, by offset", "21"],
    ["Reads for page 2, by cursor", "11"],
  ],
  [
    ["Reads", "3", "1"],
    ["Cache hits", "0", "2"],
  ],
  [["Calls", "100", "1"]],
  [["Most fetches at once", "1", "6"]],
  [["Money in all, after a crash", "170", "200"]],
  [["State read after closing", "open", "closed"]],
  [
    ["Items", "milk", "oat milk, bread"],
    ["By keys-only query, then get", "oat milk"],
  ],
];

test("each pattern runs, and shows its figures and both traces", async () => {
  const { db, page, button, field } = await openConsole();
  await page.goto("patterns");
  const links = field("Patterns").getByRole("link");
  await expect.poll(() => links.count()).toBe(FIGURES.length);

  for (const [i, rows] of FIGURES.entries()) {
    await links.nth(i).click();
    await button("Run both").click();
    await cellsOf(page.locator(".figures")).toEqual(expect.arrayContaining(rows));
    for (const side of ["Poor", "Good"]) {
      expect(await field(`${side.toLowerCase()} code`).textContent()).toContain("await");
      expect(await field(side).locator(".bar").count()).toBeGreaterThan(0);
    }
    expect(await field("Poor").locator(".advice").count(), `advice on pattern ${i + 1}`).toBeGreaterThan(0);
    expect(await field("Good").locator(".advice").count()).toBe(0);
  }
  expect(await db.ids(from("__namespace__"))).toEqual([]);
});
