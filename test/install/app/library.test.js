// Jest runs this, with no configuration.
const { readdirSync, readFileSync } = require("node:fs");
const { dirname, join } = require("node:path");
const { model, open, p, SetupError, transaction } = require("kindred-datastore");
const { startServer } = require("kindred-datastore/server");
const { withDatabase } = require("kindred-datastore/testing");

const fields = { city: p.string().indexed(), karma: p.int().indexed(), born: p.timestamp(), photo: p.bytes() };
const User = model("User", { id: "name" }, fields);

async function useModels() {
  const ann = { id: "ann", city: "Kyoto", karma: 1, born: new Date(5), photo: Buffer.from("face") };
  await User.put(ann);
  await transaction(() => User.update("ann", ({ karma }) => ({ karma: karma + 1 })));
  const [found] = await User.query().where("city", "==", "Kyoto").where("karma", ">", 1).all();
  expect(found).toMatchObject({ id: "ann", karma: 2, born: ann.born });
  expect(found.born).toBeInstanceOf(Date);
  expect(Buffer.from(found.photo)).toEqual(ann.photo);
}

test("a test database", withDatabase(useModels));

test("fake timers can be run out while a database is open", async () => {
  jest.useFakeTimers();
  try {
    const db = await open({ store: "memory", listen: "127.0.0.1:0", indexFile: "jest-timers.yaml", log: () => {} });
    await db.run(useModels);
    const remote = await open({ host: db.hostPort, namespace: "remote" });
    await remote.run(useModels);
    expect(() => jest.runAllTimers()).not.toThrow();
    await remote.close();
    await db.close();
  } finally {
    jest.useRealTimers();
  }
});

test("a database on disk, with an index file and a cache", async () => {
  const db = await open({ store: "jest-data", indexFile: "jest-index.yaml", cache: true, log: () => {} });
  await db.run(useModels).finally(db.close);
  expect(readFileSync("jest-index.yaml", "utf8")).toContain("kind: User");
});

test("a server, and a client of it", async () => {
  const server = await startServer();
  try {
    const db = await open({ host: server.hostPort });
    await db.run(useModels).finally(db.close);
    expect((await fetch(`http://${server.hostPort}/console/`)).status).toBe(200);
    await expect(startServer({ hostPort: server.hostPort })).rejects.toBeInstanceOf(SetupError);
  } finally {
    await server.close();
  }
});

test("an optional package that is missing is named", async () => {
  const opening = open({ store: "memory", cache: "redis://127.0.0.1:9" });
  await expect(opening).rejects.toBeInstanceOf(SetupError);
  await expect(opening).rejects.toThrow("npm install @redis/client");
});

test("all that is loaded on demand can be loaded here", () => {
  const chunks = join(dirname(require.resolve("kindred-datastore")), "chunks");
  const names = readdirSync(chunks).filter((name) => name.endsWith(".cjs"));
  expect(names).not.toEqual([]);
  for (const name of names) require(join(chunks, name));
});
