import { deflateSync } from "node:zlib";
import { expect, test } from "vitest";
import { ODD_KEY, oddProperties } from "../console/odd-values.js";
import { embedded, entity, from, key, unindexed, value } from "../support/db.js";
import { dataAt, keysIn, openConsole } from "./support.js";

const MODES = ["current", "classic"];
const TASK = key("Task", "a");
const AT_TASK = dataAt({ kind: "Task", entity: "KEY(Task, 'a')" });

const storedAt = async (db, key) => (await db.call("lookup", { keys: [key] })).found[0].entity.properties;

test.each(MODES)("an edit changes what was edited and nothing else, in %s mode", async (mode) => {
  const { db, page, button, field, see } = await openConsole({ mode });
  await db.put(ODD_KEY, oddProperties(mode));
  const before = await storedAt(db, ODD_KEY);
  await page.goto("./");
  await page.locator(".row-link").click();

  await field("Value of plain").fill("edited");
  await button("JSON").click();
  await button("Form").click();
  // Typing in a field must not cost it the characters that fields drop.
  await field("Value of text[2]").press("End");
  await field("Value of text[2]").pressSequentially("\\r!");
  await button("Save").click();
  await see("Saved.");

  before.plain = value("edited");
  before.text.arrayValue.values[2] = value("a\r\nb\rc\n\r!");
  expect(await storedAt(db, ODD_KEY)).toEqual(before);
});

test("types, names, index flags and nested values can be changed", async () => {
  const { db, page, button, field, see } = await openConsole();
  await db.put(TASK, { n: "12", gone: 1, list: [1, 2], box: embedded({ old: true }), long: "x" });
  await page.goto(AT_TASK);
  await see("14 writes");
  await field("Type of n").selectOption("integer");
  await field("Value of n").fill("9223372036854775808");
  await see("n: An integer must fit in 64 bits.");
  await field("Value of n").fill("9223372036854775807");
  await button("Remove gone").click();
  await field("Index list[1]").uncheck();
  await button("Add an element to list").click();
  await page.keyboard.type("3");
  await field("Name of box.old").fill("new");
  await field("Value of long").fill("é".repeat(751));
  await see("longer than 1500 bytes");
  await field("Index long").uncheck();
  await see("8 writes");
  await field("Value of n").press("Control+Enter");
  await see("Saved.");
  const expected = {
    n: 2n ** 63n - 1n,
    list: [1, unindexed(2), unindexed(3)],
    box: embedded({ new: true }),
    long: unindexed("é".repeat(751)),
  };
  expect(await storedAt(db, TASK)).toEqual(entity(TASK, expected).properties);
});

test("an entity can be created, and never replaces another", async () => {
  const { db, page, button, field, see } = await openConsole();
  await db.put(TASK, { keep: 1 });
  await page.goto(dataAt({ kind: "Task" }));
  await button("New entity").click();
  await button("Add a property").click();
  await page.keyboard.type("due");
  await field("Type of due").selectOption("timestamp");
  await field("Value of due").fill("2030-01-02 03:04:05.000006");
  await field("Key").fill("KEY(Task, 'a')");
  await button("Create").click();
  await see("entity already exists");
  await field("Key").fill("KEY(Task)");
  await button("Create").click();
  await keysIn(page).toEqual(["5629499534213120", "a"]);
  expect(new URL(page.url()).searchParams.get("entity")).toBe("KEY(Task, 5629499534213120)");
  const { entities } = await db.query(from("Task"));
  expect(entities.map(({ properties }) => properties)).toEqual([
    { due: { timestampValue: "2030-01-02T03:04:05.000006Z" } },
    { keep: value(1) },
  ]);
});

test.each(MODES)("a concurrent change is never overwritten, in %s mode", async (mode) => {
  const { db, page, button, field, see } = await openConsole({ mode });
  await db.put(TASK, { mine: 1, theirs: 1 });
  await page.goto(AT_TASK);
  await field("Value of mine").fill("2");
  await db.put(TASK, { mine: 1, theirs: 2 });
  await button("Save").click();
  await see("Someone changed this entity while you were editing it: theirs.");
  expect(await db.get(TASK)).toEqual({ mine: 1, theirs: 2 });
  await button("Put my edits on top of theirs").click();
  await button("Save").click();
  await expect.poll(() => db.get(TASK)).toEqual({ mine: 2, theirs: 2 });

  await see("Saved.");
  await field("Value of mine").fill("3");
  await db.commit([{ delete: TASK }]);
  await button("Save").click();
  await see("Someone deleted this entity");
  expect(await db.get(TASK)).toBeUndefined();
});

test("two saves in a row do not conflict with each other", async () => {
  const { db, page, field, see } = await openConsole();
  await db.put(TASK, { n: 0 });
  await page.goto(AT_TASK);
  await field("Value of n").fill("1");
  // The page is kept from reading the entity again.
  await page.route("**/*:lookup", () => {});
  await field("Value of n").press("Control+Enter");
  await see("Saved.");
  await field("Value of n").fill("2");
  await field("Value of n").press("Control+Enter");
  await expect.poll(() => db.get(TASK)).toEqual({ n: 2 });
});

test("deleting asks first, and spares an entity that has changed", async () => {
  const { db, page, button, field, see } = await openConsole();
  await db.seed("Task", { a: {}, b: {}, c: {} });
  await page.goto(dataAt({ kind: "Task" }));
  await field("Select all rows").check();
  await field("Select KEY(Task, 'c')").uncheck();
  await button("Delete").click();
  await see("Delete 2 entities?");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(await db.ids(from("Task"))).toEqual(["a", "b", "c"]);

  await db.put(TASK, { changed: true });
  await button("Delete").click();
  await button("Delete", page.getByRole("dialog")).click();
  await see("Deleted 1 entity. Left 1 entity that someone changed meanwhile.");
  await keysIn(page).toEqual(["a", "c"]);
});

test("unsaved edits outlast a visit elsewhere, and closing asks", async () => {
  const { db, page, button, field, link, see } = await openConsole();
  await db.put(TASK, { n: 1 });
  await page.goto(AT_TASK);
  await field("Value of n").fill("2");
  await link("Indexes").click();
  await see("No composite indexes");
  await page.goBack();
  expect(await field("Value of n").inputValue()).toBe("2");
  await field("Value of n").press("Escape");
  await button("Discard").click();
  await field("Entity").waitFor({ state: "detached" });
  expect(await db.get(TASK)).toEqual({ n: 1 });
});

test("compressed JSON is shown readably, and a megabyte is saved whole", async () => {
  const { db, page, button, field, see } = await openConsole();
  const packed = unindexed({ blobValue: deflateSync('{"id":9007199254740993}').toString("base64"), meaning: 22 });
  await db.put(TASK, { packed, n: 1, huge: unindexed("x\r".repeat(520_000)) });
  const before = await storedAt(db, TASK);
  await page.goto(AT_TASK);
  await see("zlib-compressed JSON");
  await see('"id": 9007199254740993');
  await field("Value of n").fill("2");
  await button("Save").click();
  await see("Saved.");
  expect(await storedAt(db, TASK)).toEqual({ ...before, n: value(2) });
});
