// Scratch folders, processes and requests that end with the test that made them.
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { connect, createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { launchKindred, READY, runKindred, type Result } from "../support/process.js";

/** A working directory and a temporary folder of its own, with no project in the environment. */
export function sandbox(extraEnv: Record<string, string | undefined> = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "kindred-cli-")));
  const [cwd, tmp] = [join(root, "project"), join(root, "tmp")];
  mkdirSync(cwd);
  mkdirSync(tmp);
  const env = {
    TMPDIR: tmp,
    CLOUDSDK_CORE_PROJECT: undefined,
    DATASTORE_DATASET: undefined,
    DATASTORE_PROJECT_ID: undefined,
    GCLOUD_PROJECT: undefined,
    GOOGLE_CLOUD_PROJECT: undefined,
    API_HOST: undefined,
    API_PORT: undefined,
    VIRTUAL_ENV: undefined,
    CONDA_PREFIX: undefined,
    PYTHONPATH: undefined,
    ...extraEnv,
  };
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));

  function launch(...args: string[]) {
    const kindred = launchKindred(args, { cwd, env });
    onTestFinished(async () => {
      kindred.child.stdin.destroy();
      await kindred.stop();
    });
    return kindred;
  }

  /** Runs `kindred start`, on a free port unless the flags name one, and waits until it is ready. */
  async function start(...flags: string[]) {
    const address = flags.some((flag) => /^--(host|port)/.test(flag)) ? [] : ["--host-port=127.0.0.1:0"];
    const kindred = launch("start", ...address, ...flags);
    return { ...kindred, hostPort: (await kindred.waitFor(READY))[1]! };
  }

  return { root, cwd, tmp, env, launch, start, run: (...args: string[]) => runKindred(args, { cwd, env }) };
}

/** The user's mistake: status 1, one line on stderr, and nothing on stdout. */
export function expectRefusal(result: Result, message: RegExp | string) {
  expect(result.stderr).toMatch(/^kindred: .+\n$/);
  expect(result.stderr).toMatch(message);
  expect(result).toMatchObject({ status: 1, stdout: "" });
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export async function isListening(hostPort: string) {
  const socket = connect(Number(hostPort.split(":").pop()), "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

export function post(hostPort: string, path: string) {
  return fetch(`http://${hostPort}${path}`, { method: "POST" });
}

export async function call(hostPort: string, method: string, body: object) {
  const response = await fetch(`http://${hostPort}/v1/projects/demo:${method}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  return response.json();
}

/** Stores a new Task and gives the id that the server chose. */
export async function insertTask(hostPort: string) {
  const reply = await call(hostPort, "commit", {
    mode: "NON_TRANSACTIONAL",
    mutations: [{ insert: { key: { path: [{ kind: "Task" }] } } }],
  });
  return reply.mutationResults[0].key.path[0].id as string;
}

export async function countTasks(hostPort: string) {
  const { batch } = await call(hostPort, "runQuery", { query: { kind: [{ name: "Task" }] } });
  return batch.entityResults?.length ?? 0;
}

/** A query that needs a composite index. */
export function queryByTwoProperties(hostPort: string) {
  const order = ["done", "created"].map((name) => ({ property: { name } }));
  return call(hostPort, "runQuery", { query: { kind: [{ name: "Task" }], order } });
}

/** Classic mode alone refuses a query without an ancestor in a transaction. */
export async function modeOf(hostPort: string) {
  const { transaction } = await call(hostPort, "beginTransaction", {});
  const reply = await call(hostPort, "runQuery", { readOptions: { transaction }, query: { kind: [{ name: "Task" }] } });
  await call(hostPort, "rollback", { transaction });
  return reply.batch ? "current" : /ancestor/.test(reply.error.message) ? "classic" : reply.error.message;
}

/** Only a store on disk takes `/persist`. */
export async function storeOf(hostPort: string) {
  return (await post(hostPort, "/persist")).ok ? "disk" : "memory";
}
