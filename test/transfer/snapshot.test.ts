// An export reads one instant, whatever happens meanwhile, and never passes for whole unless it is.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { Call } from "../../src/protocol/call.js";
import { Export } from "../../src/transfer/export/export.js";
import { PATIENTLY, seed } from "../admin/support.js";
import { expectRefusal, sandbox } from "../cli/support.js";
import { text } from "../data/support.js";
import { connect, from, key, range, refused, STORES, unindexed, upsert } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { openSite } from "./support.js";

const ACCOUNTS = 600;
const account = (id, balance) => upsert(key("Account", id), { balance, padding: unindexed(text(2000)) });
const openAccounts = (site) =>
  seed(site, "Account", ACCOUNTS, () => ({ balance: 100, padding: unindexed(text(2000)) }));

async function balancesIn(folder) {
  const target = await openSite();
  await target.importFrom(folder);
  return Object.values(await target.table("Account")).map(({ balance }) => balance);
}

/** An export in process that runs `meanwhile` after its first page of entities. */
async function exportAround(site, meanwhile, folder = join(tempDir(), "backup")) {
  async function* readSnapshot(...args) {
    let pages = 0;
    for await (const page of site.service.readSnapshot(...args)) {
      yield page;
      if (page.type === "entities" && ++pages === 1) await meanwhile();
    }
  }
  await (await Export.begin(folder, { format: "managed" })).run({ ...site.service, readSnapshot }, new Call());
  return folder;
}

/** Counts the snapshots that are pinned from now on, and not yet closed. */
function watchPins(site) {
  const { store } = site.instance.engine.indexes;
  const pins = { open: 0 };
  const pin = store.pin.bind(store);
  store.pin = async () => {
    const snapshot = await pin();
    const close = snapshot.close.bind(snapshot);
    pins.open++;
    return Object.assign(snapshot, { close: () => (pins.open--, close()) });
  };
  return pins;
}

describe.each(STORES)("on %s", (store) => {
  test.each([{}, { consistency: 0.2 }])(
    "an export during transfers holds the exact total, with %o",
    async (options) => {
      const site = await openSite({ store, ...options });
      await openAccounts(site);
      let [isExporting, transfers] = [true, 0];
      // Each pair lies far apart, so that its two accounts are in different pages.
      const lanes = range(4).map(async (lane) => {
        for (let n = lane; isExporting; n += 4, transfers++) {
          const ids = [1 + (n % 200), ACCOUNTS - (n % 200)];
          const transaction = await site.begin();
          const [a, b] = await Promise.all(ids.map((id) => site.get(key("Account", id), { transaction })));
          await site.commit([account(ids[0], a.balance - 7), account(ids[1], b.balance + 7)], transaction);
        }
      });
      await vi.waitFor(() => expect(transfers).toBeGreaterThan(10), PATIENTLY);
      await site.kindred("export", "out").finally(() => (isExporting = false));
      await Promise.all(lanes);

      const balances = await balancesIn(join(site.cwd, "out"));
      expect(new Set(balances).size).toBeGreaterThan(1);
      expect([balances.length, balances.reduce((a, b) => a + b)]).toEqual([ACCOUNTS, ACCOUNTS * 100]);
    },
  );

  test("the snapshot outlasts transactions, history and a reset", async () => {
    let now = Date.now() * 1000;
    const site = await openSite({ store, historyMib: 0.01, historySeconds: 1, allowReset: true, clock: () => now });
    await openAccounts(site);
    const folder = await exportAround(site, async () => {
      for (const balance of [1, 2]) {
        await seed(site, "Account", ACCOUNTS + 10, () => ({ balance }));
        now += 3600e6;
      }
      await site.server.reset();
    });
    expect(await balancesIn(folder)).toEqual(range(ACCOUNTS).map(() => 100));
  });

  test("it holds writes that queries do not show yet", async () => {
    const site = await openSite({ store, consistency: 0 });
    await site.commit([account(1, 5)]);
    for (const kinds of [[], ["Account"]])
      expect(await balancesIn(await site.exportTo("managed", { kinds }))).toEqual([5]);
    expect(await site.ids(from("Account"))).toEqual([]);
  });

  test("a reader that stops holds one snapshot, and frees it by going away", async () => {
    const site = await openSite({ store });
    for (const id of range(40)) await site.put(key("Large", id + 1), { text: unindexed(text(1e6)) });
    const pins = watchPins(site);
    const reading = request(`http://${site.hostPort}/kindred/snapshot`, { method: "POST" }).on("error", () => {});
    await new Promise((resolve) => reading.end("{}").on("response", resolve));
    await site.put(key("Other", 1));
    expect(pins.open).toBe(1);
    reading.destroy();
    await vi.waitFor(() => expect(pins.open).toBe(0), PATIENTLY);
    expect(site.logged).toEqual([]);
  });
});

test("if the store closes under an export, the export fails and leaves nothing", async () => {
  const site = await openSite({ store: "disk" });
  await seed(site, "Account", 1500, () => ({ padding: unindexed(text(2000)) }));
  const folder = join(tempDir(), "backup");
  await refused(
    exportAround(site, () => site.server.close(), folder),
    "Nothing was exported",
    "UNAVAILABLE",
  );
  expect(existsSync(folder)).toBe(false);
});

test("while it is written, an export can be neither imported nor joined by another", async () => {
  const site = await openSite();
  await openAccounts(site);
  const folder = await exportAround(
    site,
    async () => {
      expectRefusal(await site.run("import", "out"), "still being written, or was never finished");
      await refused(site.importFrom(join(site.cwd, "out/UNFINISHED-EXPORT/all_namespaces")), "never finished");
      expectRefusal(await site.run("export", "out"), "still being written");
    },
    join(site.cwd, "out"),
  );
  expect(readdirSync(folder)).toEqual(["all_namespaces", "kindred", "out.overall_export_metadata"]);
  expect(await balancesIn(folder)).toHaveLength(ACCOUNTS);
});

test("an export takes an empty folder, and overwrites nothing", async () => {
  const site = await openSite();
  mkdirSync(join(site.cwd, "out"));
  await site.kindred("export", "out");
  expectRefusal(await site.run("export", "out", "--format", "jsonl"), "is not empty");
  expectRefusal(await site.run("export", site.file("file", "")), "is a file");
  expect(readdirSync(join(site.cwd, "out"))).toEqual(["kindred", "out.overall_export_metadata"]);

  await site.server.close();
  expectRefusal(await site.run("export", "second"), /No server answers.*Nothing was exported/);
  expect(readdirSync(site.cwd)).toEqual(["file", "out"]);
});

test.skipIf(spawnSync("prlimit", ["--version"]).error)(
  "a failed disk can be exported, and its recovery ends a stalled export instead of waiting for it",
  async () => {
    const { start, run, cwd } = sandbox();
    const server = await start("--store=data");
    const db = connect(server.hostPort);
    for (const id of range(40)) await db.put(key("Large", id + 1), { text: unindexed(text(1e6)) });
    const limitFiles = (bytes) => execFileSync("prlimit", ["--pid", String(server.child.pid), `--fsize=${bytes}:`]);
    limitFiles(0);
    await refused(db.put(key("Lost", 1)), "cannot write to disk", "UNAVAILABLE");
    expect((await run("export", join(cwd, "out"))).stdout).toContain("Exported 40 entities");

    const body = JSON.stringify({ byKind: true });
    const stalled = await fetch(`http://${server.hostPort}/kindred/snapshot`, { method: "POST", body });
    limitFiles("unlimited");
    await vi.waitFor(() => db.put(key("Probe", 1)), PATIENTLY);
    expect((await stalled.text()).slice(-200)).toContain("closed or reopened, which ended the snapshot");
  },
);
