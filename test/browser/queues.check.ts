import { expect, test } from "vitest";
import { cellsOf, expectNoMarkup, MARKUP, openConsole } from "./support.js";
import { mail, mailQueue } from "./tasks.js";

const ANY = expect.any(String);

test("a queue can be paused, resumed and purged, and one task run now", async () => {
  const { target, options } = await mailQueue();
  const { db, page, button, field, link, see } = await openConsole(options);
  const backlog = (state, pending) =>
    cellsOf(field("Queues")).toEqual([["mail", state, pending, "0", "0", ANY, "100/s", ANY]]);
  await page.goto("queues");
  await button("Pause").click();
  await backlog("Paused", "0");
  await db.commit([mail("at once"), mail("in an hour", 3600), mail("tomorrow", 86_400)]);
  await backlog("Paused", "3");
  expect(target.bodies).toEqual([]);
  await button("Resume").click();
  await backlog("Running", "2");

  await link("mail").click();
  await button("Run now").first().click();
  await expect.poll(() => target.bodies).toEqual(["at once", "in an hour"]);
  await button("Purge").click();
  await button("Purge", page.getByRole("dialog")).click();
  await see("No tasks");
  expect(target.bodies).toHaveLength(2);
});

test("a failed task shows its body and the last response as text, and can be retried", async () => {
  const { target, options } = await mailQueue();
  const { db, page, button, field, see } = await openConsole(options);
  target.reply = [500, MARKUP];
  await db.commit([mail(MARKUP)]);
  await page.goto("queues?queue=mail&state=failed");
  await cellsOf(field("Tasks")).toEqual([
    [ANY, "POST /send", "failed", "–", "2", expect.stringContaining("<img src=x"), ANY],
  ]);
  await field("Tasks").getByRole("link").click();
  await page.reload();
  expect(await field("content").textContent()).toBe(MARKUP);
  await expectNoMarkup(page);

  await page.goBack();
  target.reply = [200, ""];
  await button("Retry failed tasks").click();
  await see("No tasks");
  await expect.poll(() => target.bodies).toHaveLength(3);
});
