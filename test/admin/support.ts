import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { v1 } from "@google-cloud/datastore";
import { credentials } from "@grpc/grpc-js";
import { expect, onTestFinished } from "vitest";
import { formatIndexEntry } from "../../src/index/file/format.js";
import { key, range, upsert } from "../support/db.js";
import { tempDir } from "../support/files.js";

/** `index("Task", "ancestor", "done", "-due")`, as the engine holds a definition. */
export function index(kind, ...names) {
  const columns = names
    .filter((name) => name !== "ancestor")
    .map((name) => ({ name: name.replace(/^-/, ""), descending: name.startsWith("-") }));
  return { kind, ancestor: names.includes("ancestor"), columns };
}

/** The same as the admin API takes it. */
export function adminIndex(...parts) {
  const { kind, ancestor, columns } = index(...parts);
  const properties = columns.map(({ name, descending }) => ({
    name,
    direction: descending ? "DESCENDING" : "ASCENDING",
  }));
  return { kind, ancestor: ancestor ? "ALL_ANCESTORS" : "NONE", properties };
}

export const yamlOf = (...definitions) => `indexes:\n${definitions.map(formatIndexEntry).join("")}`;

export function indexFileWith(text) {
  const path = join(tempDir(), "index.yaml");
  writeFileSync(path, text);
  return path;
}

/** JSON over HTTP. A refusal rejects with `{ status: "NOT_FOUND", message }`. */
export function restClient(hostPort, headers = {}) {
  async function send(method, path, body = undefined) {
    const response = await fetch(`http://${hostPort}${path}`, {
      method,
      headers,
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
    const reply = await response.json();
    if (!response.ok) throw Object.assign(new Error(reply.error.message), { status: reply.error.status });
    return reply;
  }
  const wait = ({ name }) => send("POST", `/v1/${name}:wait`);
  const begin = (definition, project = "demo") => send("POST", `/v1/projects/${project}/indexes`, definition);
  const overview = async (project = "demo") => (await send("GET", `/kindred/projects/${project}/indexes`)).indexes;
  return {
    send,
    wait,
    begin,
    overview,
    /** Gives the index, once it is ready. */
    create: async (definition, project = "demo") => (await wait(await begin(definition, project))).response,
    list: async (project = "demo") => (await send("GET", `/v1/projects/${project}/indexes`)).indexes ?? [],
    sources: async () => (await overview()).map(({ source }) => source),
    /** Asserts that the index rows equal the entities, and gives the report. */
    async expectClean() {
      const report = await send("POST", "/kindred/check");
      expect(report).toMatchObject({ missingRows: 0, strayRows: 0, examples: [] });
      return report;
    },
  };
}

export function adminClient(hostPort) {
  const [servicePath, port] = hostPort.split(":");
  const sslCreds = credentials.createInsecure();
  const client = new v1.DatastoreAdminClient({ projectId: "demo", servicePath, port: Number(port), sslCreds });
  onTestFinished(() => client.close());
  return client;
}

/** Stores entities with the ids 1 to `count`. */
export async function seed(db, kind, count, propertiesOf) {
  for (let from = 1; from <= count; from += 500) {
    const ids = range(Math.min(500, count - from + 1)).map((i) => from + i);
    await db.commit(ids.map((id) => upsert(key(kind, id), propertiesOf(id))));
  }
}

export const PATIENTLY = { timeout: 30_000, interval: 20 };
