import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { from, key, range, upsert } from "../support/db.js";
import { cellsOf, dataAt, expectNoMarkup, keysIn, MARKUP, openConsole } from "./support.js";

/** Makes the calls one after another, as one request of an application. */
async function request({ hostPort }, path, calls) {
  const traceparent = `00-${randomBytes(16).toString("hex")}-${randomBytes(8).toString("hex")}-01`;
  for (const [method, body] of calls) {
    const init = { method: "POST", body: JSON.stringify(body), headers: { traceparent, "kindred-path": path } };
    expect((await fetch(`http://${hostPort}/v1/projects/demo:${method}`, init)).status).toBe(200);
  }
}

test("totals by path and by call lead to a request's timeline and advice", async () => {
  const { db, page, button, field, link, see } = await openConsole({ mode: "classic" });
  const mutations = range(50).map((i) => upsert(key(MARKUP, i + 1)));
  await request(db, "POST /items", [["commit", { mode: "NON_TRANSACTIONAL", mutations }]]);
  await request(db, "GET /items", [
    ["runQuery", { query: from(MARKUP, { offset: 39, limit: 10 }) }],
    ...range(3).map((i) => ["lookup", { keys: [key(MARKUP, i + 1)] }]),
  ]);
  await page.goto("traces");
  await cellsOf(field("Totals by path")).toEqual([
    ["POST /items1 request · 100 writes", "1", "$0.00010", "73%"],
    ["GET /items1 request · 53 reads", "4", "$0.000037", "27%"],
  ]);
  await see("by cursor, not by offset");
  await link("POST /items", field("Totals by path")).click();
  await field("Advice").waitFor({ state: "detached" });
  await link("GET /items", field("Totals by path")).click();
  await cellsOf(field("Totals by call")).toEqual([
    ["RunQuery50 reads", "1", "$0.000035", "94%"],
    ["Lookup3 reads", "3", "$0.0000021", "6%"],
  ]);
  await cellsOf(field("Recent requests")).toHaveLength(1);

  await link("GET /items", field("Recent requests")).click();
  await page.reload();
  await see("$37.10");
  await see("by cursor, not by offset");
  const starts = await page.locator(".bar").evaluateAll((bars) => bars.map((bar) => parseFloat(bar.style.left)));
  expect(starts).toHaveLength(4);
  expect(starts.every((start, i) => i === 0 || start > starts[i - 1])).toBe(true);
  await field("Timeline").getByText("RunQuery").click();
  await see("Skipped39");
  await see(MARKUP, page.locator(".step-facts"));
  await expectNoMarkup(page);
  await button("Today’s prices").click();
  await see("52 reads");
});

test("browsing and editing leave no trace", async () => {
  const { db, page, button, field, link, see } = await openConsole();
  await db.put(key("Task", "a"), { n: 1 });
  await page.goto("traces");
  await button("Clear").click();
  await button("Clear", page.getByRole("dialog")).click();
  await see("No calls yet");
  await page.goto(dataAt({ kind: "Task", entity: "KEY(Task, 'a')" }));
  await keysIn(page).toEqual(["a"]);
  await field("Value of n").fill("2");
  await button("Save").click();
  await see("Saved.");
  await link("Traces").click();
  await see("No calls yet");
});
