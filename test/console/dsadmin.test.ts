// What dsadmin, a viewer for Google's emulator, relies on. Its page calls the JSON API through its own server, which
// replaces the Host header and passes the browser's others on.
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { entity, from, idOf, key, openDb, range, upsert } from "../support/db.js";
import { tempDir } from "../support/files.js";

const FROM_ITS_PAGE = {
  origin: "http://localhost:8080",
  referer: "http://localhost:8080/",
  "sec-fetch-site": "same-origin",
};

async function openViewer(options = {}, headers = FROM_ITS_PAGE) {
  const db = await openDb(options);
  const call = (method, body) =>
    new Promise((resolve, reject) =>
      request(`http://${db.hostPort}/v1/projects/demo:${method}`, { method: "POST", headers }, (reply) =>
        resolve(json(reply)),
      )
        .on("error", reject)
        .end(JSON.stringify(body)),
    );
  const mutate = (mutation) => call("commit", { mode: "NON_TRANSACTIONAL", mutations: [mutation] });
  const ids = async (body) => (await call("runQuery", body)).batch.entityResults?.map(({ entity }) => idOf(entity));
  return { db, call, mutate, ids };
}

test("it lists namespaces and kinds, and pages by offset", async () => {
  const { db, ids } = await openViewer();
  const partitionId = { namespaceId: "other" };
  await db.commit([
    ...range(5).map((n) => upsert(key("Item", n + 1), { n })),
    upsert({ ...key("Thing", 1), partitionId }),
  ]);
  expect(await ids({ query: from("__namespace__") })).toEqual([1, "other"]);
  expect(await ids({ partitionId, query: from("__kind__") })).toEqual(["Thing"]);
  expect(await ids({ query: from("Item", { order: ["-n"], limit: 2, offset: 2 }) })).toEqual([3, 2]);
  // It subtracts a batch's skipped results, which are absent when there are none, and so sends a null offset.
  expect(await ids({ query: from("Item", { limit: 1, offset: null }) })).toEqual([1]);
  expect(await ids({ gqlQuery: { queryString: "SELECT * FROM Item WHERE n = 3", allowLiterals: true } })).toEqual([4]);
});

test("it creates, edits and deletes", async () => {
  const { call, mutate } = await openViewer();
  const partitionId = { projectId: "demo", namespaceId: "" };
  expect(await call("reserveIds", { keys: [{ ...key("Item", 7), partitionId }] })).toEqual({});
  const created = (await mutate({ insert: entity({ ...key("Item"), partitionId }) })).mutationResults[0].key;
  expect(created.partitionId).toEqual({ projectId: "demo" });
  await mutate({ update: entity(created, { a: null }) });
  expect((await call("lookup", { keys: [created] })).found[0].entity).toEqual(entity(created, { a: null }));
  await mutate({ delete: created });
  expect((await mutate({ update: entity(created) })).error).toMatchObject({
    message: expect.stringContaining("no entity"),
  });
});

test("it exports and imports, and expects both to have finished when they answer", async () => {
  const transferDir = tempDir();
  const { db, call, mutate, ids } = await openViewer({ transferDir });
  await db.put(key("Item", 1));
  const { response } = await call("export", { output_url_prefix: `${transferDir}/out/` });
  await mutate({ delete: key("Item", 1) });
  await call("import", { input_url: response.outputUrl });
  expect(await ids({ query: from("Item") })).toEqual([1]);
});

test.each([
  ["another site's page", { origin: "https://evil.example", "sec-fetch-site": "cross-site" }],
  ["a page on another local port", { origin: "http://localhost:3000", "sec-fetch-site": "same-site" }],
  ["a site that points its own name at the proxy", { origin: "http://evil.example:8080" }],
])("its proxy does not let in %s", async (_, headers) => {
  const { call } = await openViewer({}, headers);
  expect((await call("runQuery", { query: from("Item") })).error.status).toBe("PERMISSION_DENIED");
});
