// A real server with a real handler behind it.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, vi } from "vitest";
import { entity, key, openDb } from "../support/db.js";
import { tempDir } from "../support/files.js";

export const FAST = "queue:\n- name: default\n  rate: 5000/s\n  bucket_size: 500\n";

/** Waits until `check` stops throwing. */
export const eventually = (check) => vi.waitFor(check, { timeout: 45_000, interval: 10 });

export function fileOf(name, content) {
  const path = join(tempDir(), name);
  writeFileSync(path, content);
  return path;
}

/** Records each request. `answer` gives a status, or ends the response itself and gives nothing. */
export async function startHandler(answer = () => 200) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const raw = await buffer(incoming).catch(() => undefined);
    if (!raw) return;
    const { method, url, headers } = incoming;
    const name = headers["x-appengine-taskname"] ?? headers["x-cloudtasks-taskname"];
    const request = { method, url, headers, name, raw, body: raw.toString() };
    requests.push(request);
    const status = await handler.answer(request, response);
    if (status) response.writeHead(status).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const { port } = server.address();
  const handler = {
    answer,
    port,
    url: `http://127.0.0.1:${port}`,
    requests,
    bodies: () => requests.map(({ body }) => body),
    /** Gives all requests, once there are at least so many. */
    received: (count) => eventually(() => (expect(requests.length).toBeGreaterThanOrEqual(count), requests)),
  };
  return handler;
}

/** A time that stands still until it is moved. */
export function stoppedClock(start = "2030-01-01T00:00:00Z") {
  let micros = Date.parse(start) * 1000;
  return Object.assign(() => micros, { advance: (seconds) => (micros += Math.round(seconds * 1e6)) });
}

export const outboxKey = (...id) => ({ partitionId: { namespaceId: "kindred.tasks" }, ...key("Outbox", ...id) });
export const outbox = (properties, ...id) => ({ insert: entity(outboxKey(...id), properties) });

/** Calls Cloud Tasks' REST API for one project's queues. A failure rejects with `{ status, message }`. */
export function queuesAt(hostPort, project = "demo") {
  async function rest(method, path, body) {
    const url = `http://${hostPort}/v2/projects/${project}/locations/here/queues${path}`;
    const json = await (await fetch(url, { method, body: body && JSON.stringify(body) })).json();
    if (json.error) throw Object.assign(new Error(json.error.message), { status: json.error.status });
    return json;
  }
  const tasks = async (queue = "default") => (await rest("GET", `/${queue}/tasks?responseView=FULL`)).tasks ?? [];
  return {
    rest,
    tasks,
    queues: async () => (await rest("GET", "")).queues ?? [],
    drained: (queue = "default") => eventually(async () => expect(await tasks(queue)).toEqual([])),
  };
}

/** A server whose task target is a new handler. `queues` is the text of its queue file. */
export async function openQueues({ queues = FAST, answer, ...options } = {}) {
  const handler = await startHandler(answer);
  const queueFile = fileOf("queue.yaml", queues);
  const db = await openDb({ queueFile, taskTarget: handler.url, ...options });
  const add = (properties, ...id) => db.commit([outbox({ url: "/work", ...properties }, ...id)]);
  return { ...db, ...queuesAt(db.hostPort), handler, queueFile, add };
}
