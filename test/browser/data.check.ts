import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { embedded, key, range, unindexed, upsert } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { cellsOf, dataAt, expectNoMarkup, keysIn, MARKUP, openConsole } from "./support.js";

const items = (count, properties = (n) => ({ n })) =>
  range(count).map((i) => upsert(key("Item", i + 1), properties(i + 1)));
const ids = (from, to) => range(to - from + 1).map((i) => String(from + i));

test("an empty server says how to connect, and offers sample data", async () => {
  const { db, page, button, see } = await openConsole({ project: "shop" });
  await page.goto("./");
  await see(`export DATASTORE_EMULATOR_HOST=${db.hostPort}`);
  await see("DATASTORE_PROJECT_ID=shop");
  await button("Load sample data").click();
  await keysIn(page).toContain("assam-50");
  expect(await page.getByRole("navigation", { name: "Kinds" }).getByRole("link").allTextContents()).toEqual([
    "Customer",
    "Order",
    "Product",
  ]);
  expect(page.url()).toContain("?project=shop&kind=Product");
});

test("a link cannot put a command into the lines that are offered for a shell", async () => {
  const { page, field } = await openConsole();
  await page.goto(dataAt({ project: "demo; echo hello" }));
  expect(await field("variables").textContent()).toMatch(/PROJECT_ID=demo\n.*PROJECT=demo$/);
});

test("the welcome gives way to the first entity that is written", async () => {
  const { db, page, see } = await openConsole();
  await page.goto("./");
  await see("Kindred is running");
  await db.put(key("Task", "first"));
  await keysIn(page).toEqual(["first"]);
});

test("null, empty, missing and unindexed look different, and each row has its write cost", async () => {
  const { db, page } = await openConsole();
  await db.seed("Item", {
    a: { constructor: null, x: { doubleValue: 4 } },
    b: { constructor: "", x: 4 },
    c: { x: " a\r\n" },
    d: { constructor: unindexed("null"), x: [embedded({ y: true })] },
  });
  await page.goto(dataAt({ kind: "Item" }));
  await cellsOf(page.locator(".grid")).toEqual([
    ["a", "null", "4.0", "6"],
    ["b", '""', "4", "6"],
    ["c", "missing", "·a\\r\\n", "4"],
    ["d", "null", "[{y: true}]", "4"],
  ]);
  expect(await page.locator(".type-null").count()).toBe(1);
  expect(await page.getByTitle("Not indexed").allTextContents()).toEqual(["null"]);
});

test("pages follow cursors, each is a link, and Back goes back", async () => {
  const { db, page, button, field, see } = await openConsole();
  await db.commit(items(120));
  await page.goto(dataAt({ kind: "Item" }));
  await keysIn(page).toEqual(ids(1, 50));
  await button("Next page").click();
  await keysIn(page).toEqual(ids(51, 100));
  // A cursor keeps its place, where an offset would move.
  await db.commit([{ delete: key("Item", 1) }]);
  await page.reload();
  await keysIn(page).toEqual(ids(51, 100));
  await button("Count all").click();
  await see("Rows 51–100 of 119");
  await page.goBack();
  await keysIn(page).toEqual(ids(2, 51));

  await button("Go to row…").click();
  await field("Row").fill("111");
  await see("160 reads for this page");
  await field("Row").press("Enter");
  await keysIn(page).toEqual(ids(112, 120));
});

test("pickers find projects, databases and namespaces, and keys are links into them", async () => {
  const { db, page, link, see } = await openConsole();
  const partitionId = { projectId: "other", databaseId: "second", namespaceId: "eu" };
  const abroad = { ...key("Shelf", "top", "Jar", 7), partitionId };
  await db.call("commit", {
    ...partitionId,
    namespaceId: undefined,
    mode: "NON_TRANSACTIONAL",
    mutations: [upsert(abroad)],
  });
  await db.put(key("Item", 1), { jar: abroad });
  await page.goto("./");
  await page.locator(".type-key a").click();
  await keysIn(page).toEqual(["Shelf top › Jar 7"]);
  await link("Shelf top").click();
  await see("No entity has this key");
  await link("Descendants").click();
  await see("All kinds");
  await keysIn(page).toEqual(["Shelf top › Jar 7"]);

  await page.goto("./");
  for (const [label, name] of [
    ["Project", "other"],
    ["Database", "second"],
    ["Namespace", "eu"],
  ]) {
    await page.getByRole("button", { name: label }).click();
    await page.getByRole("option", { name }).click();
  }
  await keysIn(page).toEqual(["Shelf top › Jar 7"]);
});

test("filters and sorting keep text as text, and leave the index file alone", async () => {
  const indexFile = join(tempDir(), "index.yaml");
  writeFileSync(indexFile, "indexes:\n");
  const { db, page, button, field, see } = await openConsole({ indexFile });
  const tricky = "x' OR n > 0 OR `a b` = 'y";
  await db.commit(items(6, (n) => ({ n, "a b": n % 2 ? tricky : "x" })));
  await page.goto(dataAt({ kind: "Item" }));
  await keysIn(page).toHaveLength(6);
  await button("Filter").click();
  await field("Property").fill("a b");
  await field("Value").fill(tricky);
  await button("Apply").click();
  await keysIn(page).toEqual(["1", "3", "5"]);
  await page.getByRole("link", { name: "n integer" }).click();
  await page.getByRole("link", { name: "n integer" }).click();
  await keysIn(page).toEqual(["5", "3", "1"]);
  await button("Explain").click();
  await see("(a b ASC, n DESC, __name__");

  await button("Filter").click();
  await field("Property").last().fill("n");
  await field("Value").last().fill("three");
  await button("Apply").click();
  await see("An integer is a row of digits");
  await field("Value").last().fill("3");
  await button("Apply").click();
  await keysIn(page).toEqual(["3"]);
  expect(readFileSync(indexFile, "utf8")).toBe("indexes:\n");
});

test("GQL runs, and a refused query is explained with its index", async () => {
  const { db, page, button, field, see } = await openConsole({ requireIndexes: true });
  await db.commit(items(4, (n) => ({ n, odd: n % 2 })));
  await page.goto(dataAt({ kind: "Item" }));
  await button("GQL").click();
  const run = (gql) =>
    field("GQL query")
      .fill(gql)
      .then(() => field("GQL query").press("Control+Enter"));
  await run("SELECT COUNT(*) AS total FROM Item");
  await cellsOf(page.locator(".grid")).toEqual([["4"]]);
  await run("SELECT * FORM Item");
  await see('Encountered "FORM"');
  await run("SELECT * FROM Item WHERE odd = 0 ORDER BY n DESC");
  await see('- kind: Item properties: - name: odd - name: "n" direction: desc');
  await button("Create it in this project").click();
  await keysIn(page).toEqual(["4", "2"]);
});

test("the GQL that it suggests, and a key that it copies, work for a kind that is a keyword", async () => {
  const { db, page, button, field } = await openConsole({}, { permissions: ["clipboard-read", "clipboard-write"] });
  await db.seed("Order", { "it's": {}, other: {} });
  await page.goto("./");
  await page.locator(".row-link").first().click();
  await button("Copy the key").click();
  await button("Copied").waitFor();
  await button("GQL").click();
  await page.keyboard.type(" WHERE __key__ = ");
  await page.keyboard.press("Control+V");
  await field("GQL query").press("Control+Enter");
  await keysIn(page).toEqual(["it's"]);
});

test("a scan finds unindexed values, says that it is one, and can be stopped", async () => {
  const { db, page, button, see } = await openConsole();
  await db.commit(items(120, (n) => ({ note: unindexed(n % 2 ? "odd" : "even") })));
  await page.goto(dataAt({ kind: "Item", where: '["note","=","string","odd"]' }));
  await button("Scan every entity instead").click();
  await see("Scan paused 50 matches in 99 entities read");

  // The next step is held up, so that there is time to stop it.
  await page.route("**/scan", () => {}, { times: 1 });
  const cancelled = page.waitForEvent("requestfailed");
  await Promise.all([page.waitForRequest("**/scan"), button("Continue").click()]);
  await button("Stop").click();
  expect((await cancelled).url()).toMatch(/scan$/);
  await button("Continue").click();
  await see("Scan finished 60 matches in 120 entities read");
});

test("markup in kinds, names and values stays text", async () => {
  const { db, page, button, field, see } = await openConsole();
  const own = key(MARKUP, MARKUP);
  const blobValue = Buffer.from(MARKUP).toString("base64");
  await db.put(own, { [MARKUP]: [MARKUP, own, embedded({ [MARKUP]: MARKUP }), { blobValue }] });
  await page.goto("./");
  await keysIn(page).toEqual([MARKUP]);
  expect(await page.locator("h1").textContent()).toBe(MARKUP);
  await page.locator(".row-link").click();
  expect(await field(`Value of ${MARKUP}[0]`).inputValue()).toBe(MARKUP);
  await see(MARKUP, page.locator(".readable"));
  await button("Delete").click();
  await see(MARKUP, page.getByRole("dialog"));
  await expectNoMarkup(page);
});

test("wide kinds, long lists and thousands of names are drawn a part at a time", async () => {
  const { db, page, button, field, see } = await openConsole();
  const wide = Object.fromEntries(range(200).map((i) => [`p${100 + i}`, i]));
  await db.commit(items(50, () => ({ ...wide, list: range(1000) })));
  await db.commit(range(2000).map((i) => upsert(key(`Kind${i}`, 1))));
  await db.commit(range(2000).map((i) => upsert({ ...key("Far", "away"), partitionId: { namespaceId: `n${i}` } })));
  await page.goto(dataAt({ kind: "Item", entity: "KEY(Item, 1)" }));
  await keysIn(page).toHaveLength(50);
  await button("1,000 elements").click();
  await field("Value of list[99]").waitFor();
  expect(await page.locator("td, textarea, .kind-list a").count()).toBeLessThan(2500);
  await field("Find a property").fill("p299");
  expect(await field("Value of p299").inputValue()).toBe("199");

  const lastHeading = () =>
    page.locator(".grid-scroller").evaluate((grid) => {
      grid.scrollLeft = grid.scrollWidth;
      return [...grid.querySelectorAll(".heading")].at(-1).textContent;
    });
  await expect.poll(lastHeading).toBe("p299 integer");

  await field("Find a kind").fill("kind1999");
  await see("Kind1999");
  await page.getByRole("button", { name: "Namespace" }).click();
  await field("Find a namespace").fill("n1999");
  await field("Find a namespace").press("Enter");
  await keysIn(page).toEqual(["away"]);
});
