// Chromium, pointed at a real server. Every page is watched: an error, a breach of its Content-Security-Policy or a
// request to another origin fails the test.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { openDb } from "../support/db.js";

const OFFLINE_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** What a browser would run, were it ever taken for markup. */
export const MARKUP = `<img src=x onerror="document.title='run'"><b>bold</b>`;

let launched;
afterAll(async () => (await launched)?.close());

function findChromium() {
  const folders = process.env.PATH.split(delimiter);
  const paths = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env.KINDRED_CHROMIUM ?? paths.find((path) => existsSync(path));
  if (!found) throw new Error("The browser tests need chromium on PATH, or its path in KINDRED_CHROMIUM.");
  return found;
}

export async function openPage(hostPort, contextOptions = {}) {
  const browser = await (launched ??= chromium.launch({ executablePath: findChromium(), args: OFFLINE_FLAGS }));
  const origin = `http://${hostPort}`;
  const context = await browser.newContext({
    baseURL: `${origin}/console/`,
    viewport: { width: 1440, height: 900 },
    reducedMotion: "reduce",
    ...contextOptions,
  });
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  // The browser logs each refused request, and the pages deal with those.
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      faults.push(message.text());
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== origin) faults.push(`A request went to ${request.url()}`);
  });
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) => console.error(`CSP: ${event.violatedDirective}`)),
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return page;
}

/** A server, with a gRPC client as `db` and a page that has not gone anywhere yet. */
export async function openConsole(options = {}, contextOptions = {}) {
  const db = await openDb(options);
  const page = await openPage(db.hostPort, contextOptions);
  return {
    db,
    page,
    button: (name, within = page) => within.getByRole("button", { name, exact: true }),
    link: (name, within = page) => within.getByRole("link", { name, exact: true }),
    field: (name, within = page) => within.getByLabel(name, { exact: true }),
    /** Waits until this text is on show. */
    see: (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor(),
  };
}

/** The URL of the Data page, relative to the console. */
export const dataAt = (params) => `./?${new URLSearchParams({ project: "demo", ...params })}`;

/** Polls the text of each cell in a table's body, row by row. */
export const cellsOf = (table) =>
  expect.poll(() =>
    table
      .locator("tbody tr")
      .evaluateAll((rows) =>
        rows.map((row) => [...row.querySelectorAll("th, td:not(.filler)")].map((cell) => cell.textContent.trim())),
      ),
  );

/** Polls the keys in the grid. */
export const keysIn = (page) => expect.poll(() => page.locator(".grid .row-link").allTextContents());

export async function expectNoMarkup(page) {
  expect(await page.locator("img:not(.logo), b").count()).toBe(0);
  expect(await page.title()).not.toBe("run");
}

/** Checks names, roles and contrast with axe, and that the page does not scroll sideways. */
export async function expectAccessible(page) {
  await page.evaluate(AXE);
  const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
  expect(violations.flatMap(({ id, nodes }) => nodes.slice(0, 3).map(({ html }) => `${id}: ${html}`))).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBe(0);
}
