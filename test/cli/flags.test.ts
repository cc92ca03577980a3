import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { countTasks, expectRefusal, freePort, insertTask, modeOf, post, sandbox, storeOf } from "./support.js";

// A command line, then the store and mode that it gives and what it leaves in the working directory.
test.each([
  ["--store data --mode classic", "disk", "classic", ["data"]],
  ["--store memory --concurrency-mode optimistic", "memory", "current", []],
  ["--store data --data-dir ./data/", "disk", "current", ["data"]],
  // gcloud's legacy emulator
  ["--project=a --host-port=:0 --no-store-on-disk --use-firestore-in-datastore-mode", "memory", "current", []],
  ["-q --project a --verbosity=debug --no-store-on-disk --consistency 1.0", "memory", "current", []],
  ["--consistency=0.9 --store-on-disk --no-legacy --user-output-enabled=false", "disk", "classic", [".kindred"]],
  ["--data-dir=my_data --no-user-output-enabled --quiet", "disk", "current", ["my_data"]],
  // gcloud's Firestore emulator
  ["--database-mode=datastore-mode --rules=firestore.rules", "memory", "current", []],
  ["--database-mode datastore-mode --store data", "disk", "current", ["data"]],
  // the jars
  [
    "--host=localhost --port=0 --store_on_disk=True --allow_remote_shutdown --consistency=0.9 d",
    "disk",
    "classic",
    ["d"],
  ],
  ["--port 0 --store_on_disk false --firestore_in_datastore_mode --project_id a", "memory", "current", []],
  ["--testing --regenerate_indexes=false --auto_id_policy=SEQUENTIAL", "memory", "current", []],
  ["--testing --store_on_disk=true d", "disk", "current", ["d"]],
])("start %s", async (line, store, mode, files) => {
  const { cwd, start } = sandbox();
  const { hostPort } = await start(...line.split(" "));
  expect([await storeOf(hostPort), await modeOf(hostPort), readdirSync(cwd)]).toEqual([store, mode, files]);
});

test.each([
  ["--store data --no-store-on-disk", "--no-store-on-disk and --store data ask for different stores"],
  ["--store memory --store-on-disk", "--store memory and --store-on-disk"],
  ["--store a --data-dir b", "--store a and --data-dir b ask for different folders"],
  ["--data-dir a b", "both name the data folder"],
  ["--mode current --consistency 0.5", "--consistency below 1 needs classic mode"],
  ["--use-firestore-in-datastore-mode --consistency=0.9", "--use-firestore-in-datastore-mode and --consistency 0.9"],
  ["--database-mode=datastore-mode --mode classic", "--database-mode=datastore-mode and --mode classic"],
  ["--concurrency-mode pessimistic --mode classic", "Classic mode is always optimistic"],
  ["--index-file i.yaml --store_index_configuration_on_disk=false", "--require-indexes"],
  ["--port 0", /--port.* cannot be used with .*--host-port/],
  ["--consistency 1.5", /--consistency.*from 0 to 1/],
  ["--consistency=", /--consistency.*Give a number/],
  ["--consistency-seed -1", "--consistency-seed must be a number from"],
  ["--lock-timeout -1", "--lock-timeout must be a number from"],
  ["--transaction-idle-timeout -1", "--transaction-idle-timeout must be a number from"],
  ["--history-seconds -1", "--history-seconds must be a number from"],
  ["--history-mib -1", "--history-mib must be a number from"],

  ["--mode modern", /--mode.*current, classic/],
  ["--store=", /--store.*empty/],
  ["--store", /--store.*missing/],
  ["--store_on_disk=perhaps", "--store_on_disk takes true or false"],
  ["--store redis://localhost/0", "redis"],
  ["--host-port 8081", "HOST:PORT"],
  ["--host-port 0.0.0.0:0", "--allow-anonymous"],
  ["--host-port 0.0.0.0:0 --allow-anonymous=false", "--allow-anonymous"],
  ["--token-file missing.txt", "missing.txt"],
  ["--tls-cert cert.pem", "--tls-key"],
  ["--database-mode=firestore-native", "Native mode"],
  ["--storage_file=local_db.bin", "--storage-file is not supported"],
  ["--websocket_port 9150", "Native mode"],
])("start %s is refused", async (line, message) => {
  const { cwd, run } = sandbox();
  expectRefusal(await run("start", "--host-port=127.0.0.1:0", ...line.split(" ")), message);
  expect(readdirSync(cwd)).toEqual([]);
});

test.each([
  ["--host-port=:PORT", "localhost:PORT"],
  ["--port PORT", "localhost:PORT"],
  ["--host 127.0.0.1 --port=PORT", "127.0.0.1:PORT"],
])("%s listens on %s", async (line, address) => {
  const port = String(await freePort());
  const { hostPort } = await sandbox().start("--testing", ...line.replace("PORT", port).split(" "));
  expect(hostPort).toBe(address.replace("PORT", port));
  expect((await fetch(`http://${hostPort}/`)).status).toBe(200);
});

test("ids are scattered unless --auto-id-policy says sequential", async () => {
  const { start } = sandbox();
  expect(Number(await insertTask((await start("--testing")).hostPort))).toBeGreaterThan(1e9);
  expect(await insertTask((await start("--testing", "--auto-id-policy", "sequential")).hostPort)).toBe("1");
});

test("--allow-reset lets a store on disk be erased", async () => {
  const { hostPort } = await sandbox().start("--allow-reset");
  await insertTask(hostPort);
  expect((await post(hostPort, "/reset")).status).toBe(200);
  expect(await countTasks(hostPort)).toBe(0);
});

test("--token-file makes requests need a token", async () => {
  const { cwd, start } = sandbox();
  const token = "0123456789abcdef0123456789abcdef";
  writeFileSync(join(cwd, "tokens"), `${token}\n`);
  const { hostPort } = await start("--testing", "--token-file", "tokens");
  expect((await post(hostPort, "/reset")).status).toBe(401);
  const reply = await fetch(`http://${hostPort}/reset`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}` },
  });
  expect(reply.status).toBe(200);
});
