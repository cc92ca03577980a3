// Installs the working tree as users do, outside the checkout, and uses what was installed.
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { countTasks, insertTask, queryByTwoProperties } from "../cli/support.js";
import { launch, READY } from "../support/process.js";

const root = mkdtempSync(join(tmpdir(), "kindred-install-"));
const repository = join(root, "repository");

/** What `npm run` tells its scripts about this checkout would mislead the npm commands below. */
const env = { npm_config_local_prefix: undefined, npm_config_prefix: undefined, TMPDIR: root };

async function run(cwd: string, program: string, ...args: string[]) {
  const { status, stdout, stderr } = await launch(program, args, { cwd, env }).exited;
  expect(status, `${program} ${args.join(" ")}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

// A copy, because packing rebuilds dist, and so that edits are tested before they are committed.
beforeAll(async () => {
  const files = await run(".", "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\0").filter(existsSync)) cpSync(file, join(repository, file));
  await run(repository, "git", "init");
  await run(repository, "git", "add", ".");
  const identity = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"];
  await run(repository, "git", ...identity, "commit", "--message", "Snapshot");
});

afterAll(() => rmSync(root, { recursive: true, force: true }));

async function pack() {
  symlinkSync(resolve("node_modules"), join(repository, "node_modules"));
  const output = await run(repository, "npm", "pack", "--silent", "--pack-destination", root);
  return join(root, output.trim().split("\n").pop()!);
}

describe.each([
  ["a tarball", pack],
  ["a git URL", () => `git+${pathToFileURL(repository)}`],
])("installed from %s", (name, source) => {
  const app = join(root, name);
  const kindred = join(app, "node_modules/.bin/kindred");

  beforeAll(async () => {
    cpSync("test/install/app", app, { recursive: true });
    writeFileSync(join(app, "package.json"), JSON.stringify({ private: true }));
    await run(app, "npm", "install", "--no-audit", "--no-fund", await source());
  });

  async function start(...flags: string[]) {
    const server = launch(kindred, ["start", "--host-port", "127.0.0.1:0", ...flags], { cwd: app, env });
    onTestFinished(async () => void (await server.stop()));
    return { ...server, hostPort: (await server.waitFor(READY))[1]! };
  }

  test("kindred start serves, writes its index file and keeps the data", async () => {
    const first = await start();
    await insertTask(first.hostPort);
    await queryByTwoProperties(first.hostPort);
    expect(await run(app, kindred, "env-init")).toContain(first.hostPort);
    expect(await first.stop()).toMatchObject({ status: 0 });
    expect(readFileSync(join(app, ".kindred/WEB-INF/index.yaml"), "utf8")).toContain("kind: Task");
    expect(await countTasks((await start()).hostPort)).toBe(1);
  });

  test("it serves the console, with all that its page refers to", async () => {
    const page = `http://${(await start("--store=memory")).hostPort}/console/`;
    const links = [...(await (await fetch(page)).text()).matchAll(/(?:src|href)="([^"]+)"/g)];
    expect(links).not.toEqual([]);
    for (const [, link] of links) expect((await fetch(new URL(link, page))).status, link).toBe(200);
  });

  test("it reads XML index files", async () => {
    const index = '<datastore-index kind="Task"><property name="done"/><property name="created"/></datastore-index>';
    writeFileSync(join(app, "indexes.xml"), `<datastore-indexes autoGenerate="false">${index}</datastore-indexes>`);
    const { hostPort } = await start("--store=memory", "--require-indexes", "--index-file=indexes.xml");
    expect(await queryByTwoProperties(hostPort)).toHaveProperty("batch");
  });

  test("the gcloud stand-in runs", async () => {
    expect(await run(app, kindred, "exec", "--as-gcloud", "--", "gcloud", "version")).toMatch(/^Kindred /);
  });

  /** Compiles strictly, the package's own declarations included. */
  function compile(...args: string[]) {
    const nodeTypes = ["--types", "node", "--typeRoots", resolve("node_modules/@types")];
    const options = ["--strict", "--target", "es2022", "--lib", "es2022", ...nodeTypes];
    return run(app, resolve("node_modules/.bin/tsc"), ...options, ...args);
  }

  test("the library has types that hold, and runs as one copy from import and require", async () => {
    await compile("--module", "nodenext", "imports.mts", "requires.cts");
    expect(await run(app, process.execPath, "imports.mjs")).toBe("true Kyoto null\n");
    expect(await run(app, process.execPath, "requires.cjs")).toBe("3 200\n");
  });

  test.each([
    "--module node16 imports.mts requires.cts",
    "--module preserve --moduleResolution bundler imports.mts requires.cts",
    "--module commonjs --moduleResolution node10 --ignoreDeprecations 6.0 requires.cts",
  ])("the types also resolve with %s", async (args) => {
    expect(await compile("--noEmit", ...args.split(" "))).toBe("");
  });

  test("the library runs under Jest, and lets it end", async () => {
    const report = await run(app, resolve("node_modules/.bin/jest"), "--json", "--runInBand", "--testTimeout=60000");
    expect(JSON.parse(report)).toMatchObject({ success: true, numPendingTests: 0 });
  });

  test("the licences of bundled code come with it", () => {
    const licences = readFileSync(join(app, "node_modules/kindred-datastore/dist/THIRD-PARTY-LICENSES.txt"), "utf8");
    expect(licences).toMatch(/^commander \d.*\n+.*MIT License/m);
    expect(licences).toMatch(/^@bufbuild\/protobuf \d/m);
  });
});
