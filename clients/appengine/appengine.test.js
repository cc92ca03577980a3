// Runs programs on App Engine's own libraries, each under `kindred exec` as a user would.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { freePort } from "../../test/cli/support.ts";
import { tempFile } from "../../test/support/files.ts";
import { launchKindred } from "../../test/support/process.ts";
import { CACHE, go, prepare, python } from "../toolchains.js";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const PYTHON = join(CACHE, "venv/bin/python");

beforeAll(() => prepare(python), 900_000);

function exec(flags, command, { cwd = HERE, env } = {}) {
  const kindred = launchKindred(["exec", "--project=demo", ...flags, "--", ...command], {
    cwd,
    env: { no_proxy: "127.0.0.1", PYTHONDONTWRITEBYTECODE: "1", ...env },
  });
  onTestFinished(() => kindred.stop());
  return kindred;
}

async function outputOf(program) {
  if ((await program.exited).status !== 0) expect.fail(program.output());
  return program.output();
}

/** Runs away from this folder, so that a server does not add to the index.yaml here. */
async function pytest(file, flags) {
  const TASK_PORT = String(await freePort());
  const targets = [`http://127.0.0.1:${TASK_PORT}`, `worker=http://127.0.0.1:${TASK_PORT}/w`];
  const server = [
    ...flags,
    `--queue-file=${join(HERE, "queue.yaml")}`,
    ...targets.map((url) => `--task-target=${url}`),
  ];
  const command = [
    PYTHON,
    "-m",
    "pytest",
    "-c",
    "pyproject.toml",
    "--show-capture=no",
    "--confcutdir",
    HERE,
    join(HERE, file),
  ];
  expect(await outputOf(exec(server, command, { cwd: python.folder, env: { TASK_PORT } }))).toMatch(python.passed);
}

test("ndb and db show App Engine's patterns, with their exact costs", () =>
  pytest("test_patterns.py", ["--mode=classic"]));

test.for(["current", "classic"])("App Engine's Python library works in %s mode", (mode) =>
  pytest("test_library.py", [`--mode=${mode}`, "--require-indexes", `--index-file=${join(HERE, "index.yaml")}`]),
);

test("random operations give what App Engine's stubs give", () =>
  pytest("test_differential.py", ["--mode=classic", "--auto-id-policy=sequential"]));

test("a read-only token reads through ndb, and each write is refused as its library documents", async () => {
  const flags = [`--token-file=${tempFile("writer\nreader read-only\n")}`];
  const program = exec(flags, [PYTHON, join(HERE, "read_only.py")], {
    cwd: python.folder,
    env: { KINDRED_TOKEN: "reader" },
  });
  expect(await outputOf(program)).toContain("BadRequestError kept 1 False PermissionDeniedError\n");
});

test("App Engine's Go library puts, queries and adds a task in a transaction", async () => {
  prepare(go);
  const output = await outputOf(exec(["--front-end=0"], ["go", "run", "./appengine"], { cwd: go.folder, env: go.env }));
  expect(output.split("\n").filter((line) => !line.startsWith("kindred:"))).toEqual([
    "query: 43 43 44 2012-06-28 00:00:00.000001 +0000 UTC {35 135} [255]",
    "keys: dev~demo true true",
    "cursor: 40",
    "get: [datastore: no such entity <nil>]",
    "memcache: 42",
    "transaction: cancelled",
    "transaction: <nil>",
    "task: rice",
    "",
  ]);
});

test("the App Engine guestbook runs, and each of its requests has a trace", async () => {
  const cwd = join(HERE, "../../examples/appengine-guestbook");
  const guestbook = exec(["--front-end=0", "--require-indexes"], [PYTHON, "main.py"], { cwd });
  const [, app, server] = await guestbook.waitFor(/App: (\S+) +Console: (\S+)console\//, "stderr");
  const page = async (path = "") => (await fetch(app + path)).text();

  for (let i = 1; i <= 12; i++) {
    const body = new URLSearchParams({ content: `<hello ${i}>` });
    expect((await fetch(`${app}sign`, { method: "POST", body, redirect: "manual" })).status).toBe(303);
  }
  await expect.poll(page, { timeout: 60_000 }).toContain("Signatures: 12.");
  const first = await page();
  expect(first).toContain("&lt;hello 12&gt;");
  expect((await page(/href="\/(\?after=[^"]+)"/.exec(first)[1])).match(/hello \d+/g)).toEqual(["hello 2", "hello 1"]);
  expect((await fetch(`${app}?after=junk`)).status).toBe(404);

  const { requests } = await (await fetch(`${server}kindred/traces/requests?limit=500`)).json();
  const paths = requests.map(({ path }) => path);
  expect(paths.filter((path) => path === "POST /sign")).toHaveLength(12);
  expect(new Set(paths)).toEqual(new Set(["GET /", "POST /sign", "POST /_ah/queue/deferred"]));
});
