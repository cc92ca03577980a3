import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { Call } from "../../src/protocol/call.js";
import { localService } from "../../src/server/admin/transfer/local.js";
import { serveInstance } from "../../src/server/server.js";
import { Export } from "../../src/transfer/export/export.js";
import { Import } from "../../src/transfer/import/import.js";
import { openExport } from "../../src/transfer/import/open.js";
import { anywhere } from "../../src/transfer/paths.js";
import { restClient } from "../admin/support.js";
import { sandbox } from "../cli/support.js";
import { connect, from, idOf, plainProperties } from "../support/db.js";
import { tempDir } from "../support/files.js";

export const FORMATS = ["managed", "jsonl"];

/** A server, with a client and the command pointed at it. Its transfer folder is the command's working directory. */
export async function openSite(options = {}) {
  const box = sandbox({ DATASTORE_EMULATOR_HOST: undefined });
  const logged = [];
  const store = options.store === "disk" ? tempDir() : options.store;
  const log = (line) => logged.push(line);
  const { server, instance } = await serveInstance({ transferDir: box.cwd, log, ...options, store });
  onTestFinished(() => server.close());
  const db = connect(server.hostPort);
  const service = localService(instance);
  const address = ["--host-port", server.hostPort];
  const run = (...args) => box.run(...args, ...address);
  return {
    ...db,
    server,
    instance,
    service,
    store,
    logged,
    cwd: box.cwd,
    rest: restClient(server.hostPort),
    run,
    launch: (...args) => box.launch(...args, ...address),
    /** Runs a command that has to succeed. */
    async kindred(...args) {
      const result = await run(...args);
      expect(result.status, result.stderr).toBe(0);
      return result;
    },
    file(name, content) {
      writeFileSync(join(box.cwd, name), content);
      return name;
    },
    /** In process, which is quicker than the command. Gives the folder. */
    async exportTo(format = "managed", more = {}) {
      const folder = join(tempDir(), "backup");
      await (await Export.begin(folder, { project: "demo", format, ...more })).run(service, new Call());
      return folder;
    },
    async importFrom(path, more = {}) {
      const job = new Import(await openExport(path, anywhere), { project: "demo", ...more });
      await job.run(service, new Call());
      return job;
    },
    /** The entities of one namespace, as the API gives them. */
    async all({ projectId = "demo", databaseId = "", namespaceId = "" } = {}) {
      const request = { projectId, databaseId, partitionId: { projectId, databaseId, namespaceId } };
      return (await db.query(from(undefined), request)).entities;
    },
    /** A kind's entities as plain values, by name or id. */
    async table(kind) {
      const { entities } = await db.query(from(kind));
      return Object.fromEntries(entities.map((entity) => [idOf(entity), plainProperties(entity)]));
    },
  };
}

export const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name).slice(folder.length + 1))
    .sort();

export const SHARD = "all_namespaces/all_kinds/output-0";
export const SET = "all_namespaces/all_kinds/all_namespaces_all_kinds.export_metadata";
export const OVERALL = "backup.overall_export_metadata";
