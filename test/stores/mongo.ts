// A real MongoDB on loopback, in a folder of its own: a sharded cluster, or one replica set.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MaxKey, MinKey, MongoClient } from "mongodb";
import { Partition } from "../../src/data/partition.js";
import { kindTables } from "../../src/index/tables.js";
import { freePort } from "../caches/servers.js";

export const SHARDS = ["a", "b"];
const START_MS = 120_000;

/** Runs `use` on a client of its own. */
export async function withClient(url, use) {
  const client = new MongoClient(url, { serverSelectionTimeoutMS: 20_000 });
  return use(client).finally(() => client.close());
}

export const admin = (url, command) => withClient(url, (client) => client.db("admin").command(command));

const parameters = (values) =>
  Object.entries(values).flatMap(([name, value]) => ["--setParameter", `${name}=${value}`]);

/** The processes of one deployment. The caller must `stop()` it. */
export class Deployment {
  folder = mkdtempSync(join(tmpdir(), "kindred-mongo-"));
  nodes = [];

  /** Resolves once the process answers. `kill` ends it at once, and `start` runs it again on the same port. */
  async run(program, args) {
    const port = await freePort();
    const all = [...args, "--port", String(port), "--bind_ip", "127.0.0.1", "--nounixsocket", "--quiet"];
    all.push(...parameters({ diagnosticDataCollectionEnabled: false, enableTestCommands: true }));
    let child;
    const isRunning = () => child.pid && child.exitCode === null && child.signalCode === null;
    const node = {
      host: `127.0.0.1:${port}`,
      url: `mongodb://127.0.0.1:${port}/?directConnection=true`,
      signal: (signal) => child.kill(signal),
      kill: async () => void (isRunning() && child.kill("SIGKILL") && (await once(child, "exit"))),
      async start() {
        let log = "";
        child = spawn(program, all, { stdio: ["ignore", "pipe", "pipe"] });
        child.on("error", () => (log = `These tests need MongoDB's ${program} on PATH.`));
        for (const stream of [child.stdout, child.stderr])
          stream.on("data", (text) => (log = (log + text).slice(-3000)));
        await until(
          `${program} to answer`,
          () => !isRunning() || admin(`${node.url}&connectTimeoutMS=1000`, { ping: 1 }),
        );
        await sleep(0);
        if (!isRunning()) throw new Error(`${program} ended at once:\n${log}`);
      },
    };
    this.nodes.push(node);
    await node.start();
    return node;
  }

  mongod(args = []) {
    const folder = join(this.folder, randomBytes(4).toString("hex"));
    mkdirSync(folder);
    // Without the short interval, a read of an idle set of one member waits for it.
    const settings = parameters({ journalCommitInterval: 1 });
    return this.run("mongod", [...args, "--dbpath", folder, "--wiredTigerCacheSizeGB", "1", ...settings]);
  }

  async replicaSet(name, size, args = []) {
    const starting = Array.from({ length: size }, () =>
      this.mongod(["--replSet", name, "--oplogSize", "256", ...args]),
    );
    const members = await Promise.all(starting);
    const hosts = members.map(({ host }) => host).join();
    await admin(members[0].url, {
      replSetInitiate: {
        _id: name,
        configsvr: args.includes("--configsvr"),
        members: members.map(({ host }, _id) => ({ _id, host })),
        settings: { electionTimeoutMillis: 4000, heartbeatIntervalMillis: 500 },
      },
    });
    async function findPrimary() {
      const replies = await Promise.all(members.map(({ url }) => admin(url, { hello: 1 })));
      return members[replies.findIndex(({ isWritablePrimary }) => isWritablePrimary)];
    }
    const primary = () => until(`a primary of ${name}`, findPrimary);
    await primary();
    return { members, primary, address: `${name}/${hosts}`, url: `mongodb://${hosts}/?replicaSet=${name}` };
  }

  async stop() {
    await Promise.all(this.nodes.map((node) => node.kill()));
    rmSync(this.folder, { recursive: true, force: true });
  }
}

async function until(what, find) {
  for (const deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(50)) {
    const found = await Promise.resolve(find()).catch(() => {});
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

/** A config server, two shards and two routers. The first shard has `members` members. The caller must `stop()` it. */
export async function startCluster(members = 1) {
  const deployment = new Deployment();
  try {
    const shardArgs = ["--shardsvr", ...parameters({ orphanCleanupDelaySecs: 0 })];
    const [config, ...shards] = await Promise.all([
      deployment.replicaSet("config", 1, ["--configsvr"]),
      ...SHARDS.map((name, i) => deployment.replicaSet(name, i === 0 ? members : 1, shardArgs)),
    ]);
    const routers = await Promise.all([0, 1].map(() => deployment.run("mongos", ["--configdb", config.address])));
    const url = `mongodb://${routers.map(({ host }) => host).join()}/`;
    await admin(url, { balancerStop: 1 });
    for (const [i, name] of SHARDS.entries()) {
      await admin(url, { addShard: shards[i].address, name });
      await admin(url, { addShardToZone: name, zone: name });
    }
    return { url, shards, routers, stop: () => deployment.stop() };
  } catch (error) {
    await deployment.stop();
    throw error;
  }
}

/**
 * Where the rows pass from one shard to the other. The first shard has the lanes, the engine's own tables and its log of
 * changes, and the second has entities, so every commit of one takes both. In the tests' usual projects the first also has
 * the built-in indexes. The table "t" of the stores' own tests is cut in four.
 */
export const SPLITS = [
  "0",
  ...["bench", "demo"].flatMap((project) => {
    const partition = new Partition(project, "", "");
    return [kindTables(partition), `${partition.id}q`];
  }),
  ...["t\x005", "t\0c", "t\0k2", "t\0n", "~"],
];

export const withDatabase = (url, name) => url.replace(/\/\w*(?=\?|$)/, `/${name}`);

/** Zones say where a collection's ranges will lie, so Kindred still does the sharding, and nothing has to be moved. */
async function fresh(url) {
  const name = `test_${randomBytes(6).toString("hex")}`;
  const bounds = [new MinKey(), ...SPLITS, new MaxKey()].map((_id) => ({ _id }));
  await withClient(url, async (client) => {
    await client.db("admin").command({ enableSharding: name, primaryShard: SHARDS[0] });
    for (const [i, min] of bounds.slice(0, -1).entries()) {
      const zone = SHARDS[i % 2];
      await client.db("admin").command({ updateZoneKeyRange: `${name}.kindred_rows`, min, max: bounds[i + 1], zone });
    }
  });
  return withDatabase(url, name);
}

/** Makes a store as it was once set up. */
async function empty(url) {
  await withClient(url, async (client) => {
    await client.db().collection("kindred_rows").deleteMany();
    const timed = { time: { $exists: true } };
    await client
      .db()
      .collection("kindred_locks")
      .updateMany(timed, { $set: { time: 0 } });
  });
  return url;
}

/** How many rows of the store each shard holds. */
export function rowsPerShard(url) {
  return withClient(url, async (client) => {
    const counts = client
      .db()
      .collection("kindred_rows")
      .aggregate([{ $collStats: { count: {} } }]);
    return Object.fromEntries((await counts.toArray()).map(({ shard, count }) => [shard, count]));
  });
}

export const mongo = { name: "mongo", start: () => startCluster(), fresh, empty };
