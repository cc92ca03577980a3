import { expect, test } from "vitest";
import { consoleViews } from "../../bench/targets/console-views.js";
import { from, key, range, upsert, where } from "../support/db.js";
import { tempFile } from "../support/files.js";
import { dataAt, expectAccessible, keysIn, openConsole } from "./support.js";
import { mail, mailQueue } from "./tasks.js";

test("with a token file it asks for a token, and sends it in a header alone", async () => {
  const { page, button, field, see } = await openConsole({ tokenFile: tempFile("s3cret\n") });
  const requests = [];
  page.on("request", (request) => requests.push(request));
  await page.goto(dataAt({ kind: "Task" }));
  await field("Token").fill("wrong");
  await field("Token").press("Enter");
  await see("That is not one of this server’s tokens.");
  await expectAccessible(page);
  await field("Token").fill(" s3cret ");
  await field("Token").press("Enter");
  await see("No entities");
  await page.reload();
  await see("No entities");
  expect([page.url(), ...requests.map((request) => request.url())].join()).not.toContain("s3cret");
  expect(await page.evaluate(() => JSON.stringify([localStorage, document.cookie]))).not.toContain("s3cret");

  await button("Forget the token").click();
  await page.reload();
  await see("This server needs a token");
});

test("the browser enforces the policy", async () => {
  const { db, page, see } = await openConsole();
  // Breaches are what this test wants, so it uses a page that is not watched for them.
  const unwatched = await page.context().newPage();
  await page.goto("./");
  await see("Kindred is running");
  await unwatched.goto("./");
  await expect(unwatched.evaluate(() => (document.body.innerHTML = "<b></b>"))).rejects.toThrow("TrustedHTML");

  await unwatched.goto(`http://${db.hostPort}/`);
  await unwatched.setContent('<iframe src="/console/"></iframe>');
  expect(unwatched.frames()[1].url()).toMatch(/^chrome-error:/);
});

test("the keyboard alone finds a kind, pages, opens an entity and saves it", async () => {
  const { db, page, see } = await openConsole();
  await db.commit([upsert(key("Apple", 1)), ...range(60).map((i) => upsert(key("Task", i + 1), { n: 0 }))]);
  const { keyboard } = page;
  const focused = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
  async function tabTo(name) {
    for (let presses = 0; (await focused()) !== name; presses++) {
      expect(presses, `tabs to ${name}`).toBeLessThan(15);
      await keyboard.press("Tab");
    }
    expect(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle)).toBe("solid");
  }
  await page.goto("./");
  await keysIn(page).toEqual(["1"]);
  await keyboard.press("/");
  await keyboard.type("ta");
  await keyboard.press("Enter");
  await keysIn(page).toHaveLength(50);
  await tabTo("1");
  await keyboard.press("]");
  await keysIn(page).toHaveLength(10);
  expect(await focused()).toBe("51");
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await see("Cost to insert");
  await tabTo("Value of n");
  await keyboard.press("End");
  await keyboard.type("7");
  await keyboard.press("Control+Enter");
  await see("Saved.");
  expect(await db.get(key("Task", 52))).toEqual({ n: 7 });
  await keyboard.press("Escape");
  await expect.poll(focused).toBe("52");
  await keyboard.press("2");
  await see("No composite indexes");
});

test("the theme follows the system until one is chosen", async () => {
  const { page, button } = await openConsole({}, { colorScheme: "dark" });
  const background = () => expect.poll(() => page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  await page.goto("./");
  await background().not.toBe("rgb(255, 255, 255)");
  await button("Use the light theme").click();
  await page.reload();
  await background().toBe("rgb(255, 255, 255)");
});

test("a server that has stopped is reported, and an edit stays", async () => {
  const { db, page, button, field, see } = await openConsole();
  await db.put(key("Task", 1), { n: 1 });
  await page.goto(dataAt({ kind: "Task", entity: "KEY(Task, 1)" }));
  await field("Value of n").fill("2");
  await db.server.close();
  await button("Read again").click();
  await see("The server does not answer", page.locator(".browser"));
  expect(await field("Value of n").inputValue()).toBe("2");
});

test("the benchmark makes the requests that the first view makes", async () => {
  const { db, page } = await openConsole();
  await db.put(key("Item", 1));
  const made = new Set();
  page.on("request", (request) => {
    if (request.resourceType() !== "fetch") return;
    made.add(
      JSON.stringify({ path: request.url().split("/kindred/console/")[1], body: request.postDataJSON() ?? undefined }),
    );
  });
  await page.goto("./");
  await keysIn(page).toEqual(["1"]);
  expect(made).toEqual(new Set(consoleViews("demo", "", "Item").firstPage.map((request) => JSON.stringify(request))));
});

test.each([
  ["light", 1440],
  ["dark", 1440],
  ["light", 390],
])("every page is accessible in the %s theme, %i pixels wide", { timeout: 300_000 }, async (colorScheme, width) => {
  const { options } = await mailQueue();
  const { db, page, button, see } = await openConsole(options, { colorScheme, viewport: { width, height: 900 } });
  await page.goto("./");
  await see("Kindred is running");
  await expectAccessible(page);
  await button("Load sample data").click();
  await keysIn(page).toContain("assam-50");
  await db.commit([mail("later", 3600)]);
  await db.query(from("Order", { filter: where("status", "=", "shipped"), order: ["-placed"], offset: 40, limit: 5 }));

  const filtered = { kind: "Product", where: '["category","=","string","white"]', explain: "1" };
  for (const [url, text] of [
    [dataAt(filtered), "Index rows scanned"],
    [dataAt({ ...filtered, entity: "KEY(Product, 'silver-needle-50')" }), /\d writes/],
    ["indexes", "As index.yaml"],
    ["queues", "100/s"],
    ["queues?queue=mail", "POST /send"],
    ["traces", "pattern 4"],
    ["patterns?pattern=5&run=1", "Cache hits"],
  ]) {
    await page.goto(url);
    await see(text);
    await expectAccessible(page);
  }
});
