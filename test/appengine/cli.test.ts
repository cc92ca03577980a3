import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectRefusal, sandbox } from "../cli/support.js";
import { apiAt } from "./support.js";

const TICKET = "HTTP_X_APPENGINE_API_TICKET";
const PRINT_ENV = ["-p", "JSON.stringify(process.env)"];

async function envOf(box, flags = [], program = process.execPath) {
  return JSON.parse((await box.run("exec", ...flags, "--", program, ...PRINT_ENV)).stdout);
}

test("exec points App Engine's libraries at its server, and says nothing of production", async () => {
  const env = await envOf(sandbox(), ["--project=shop"]);
  expect(`${env.API_HOST}:${env.API_PORT}`).toBe(env.DATASTORE_EMULATOR_HOST);
  expect(env).toMatchObject({
    APPLICATION_ID: "dev~shop",
    [TICKET]: "kindred/shop/exec",
    DATASTORE_PROJECT_ID: "shop",
  });
  expect(Object.keys(env).filter((name) => /^GAE_(APPLICATION|ENV|SERVICE)$/.test(name))).toEqual([]);
  expect(await envOf(sandbox(), ["--no-appengine"])).not.toHaveProperty("API_HOST");
});

test("the user's own API_PORT and app id are kept", async () => {
  const box = sandbox({ API_PORT: "3000", GAE_APPLICATION: "s~shop" });
  const plain = await envOf(box);
  expect([plain.API_HOST, plain.API_PORT]).toEqual([undefined, "3000"]);
  expect((await box.run("env-unset")).stdout).not.toContain("API_PORT");
  const env = await envOf(box, ["--appengine"]);
  expect(env).toMatchObject({ API_HOST: "127.0.0.1", APPLICATION_ID: "s~shop", [TICKET]: "kindred/shop/exec" });
  expect([plain.HTTP_HOST, env.HTTP_HOST]).toEqual([undefined, "localhost"]);
  expect(env).not.toHaveProperty("DATASTORE_PROJECT_ID");
});

test("a Python with App Engine's library does not get DATASTORE_PROJECT_ID, which would stop it", async () => {
  const box = sandbox();
  const python = join(box.cwd, "venv/bin/python");
  mkdirSync(join(box.cwd, "venv/bin"), { recursive: true });
  symlinkSync(process.execPath, python);
  expect(await envOf(box, [], python)).toHaveProperty("DATASTORE_PROJECT_ID");
  mkdirSync(join(box.cwd, "venv/lib/python3.12/site-packages/google/appengine"), { recursive: true });
  expect(await envOf(box, [], python)).not.toHaveProperty("DATASTORE_PROJECT_ID");
  expect(await envOf(sandbox({ VIRTUAL_ENV: join(box.cwd, "venv") }))).not.toHaveProperty("DATASTORE_PROJECT_ID");
});

test("env-init gives a ticket that the server takes, and env-unset names all that it set", async () => {
  const box = sandbox({ KINDRED_TOKEN: "s3cr3t" });
  writeFileSync(join(box.cwd, "tokens"), "s3cr3t\n");
  await box.start("--store=memory", "--token-file=tokens");
  const env = JSON.parse((await box.run("env-init", "--format=json")).stdout);
  await apiAt(`${env.API_HOST}:${env.API_PORT}`).cache("Stats", {}, env[TICKET]);
  expect((await box.run("env-init", "--appengine")).stdout).toContain("export DATASTORE_PROJECT_ID=\n");
  const unset = (await sandbox(env).run("env-unset")).stdout;
  for (const name of Object.keys(env)) expect(unset).toContain(`unset ${name}\n`);
});

test("a front end gives each request a ticket that ends with it, and drops forged headers", async () => {
  const box = sandbox();
  writeFileSync(join(box.cwd, "tokens"), "s3cr3t\n");
  const app = `require("http").createServer((request, response) => {
    response.write(JSON.stringify(request.headers));
    request.resume().on("end", () => response.end());
  }).listen(process.env.PORT, "127.0.0.1")`;
  const kindred = box.launch("exec", "--front-end=0", "--token-file=tokens", "--", process.execPath, "-e", app);
  const [, url, hostPort] = await kindred.waitFor(/App: (\S+) +Console: http:\/\/([^/]+)/, "stderr");
  const api = apiAt(hostPort);

  const { readable: body, writable } = new TransformStream();
  const writer = writable.getWriter();
  void writer.write(Buffer.from("begun"));
  const headers = { "X-AppEngine-TaskName": "forged", X_AppEngine_User_IP: "0.1.0.2", "X-Mine": "1" };
  const reader = (await fetch(`${url}a/b?secret`, { method: "POST", body, duplex: "half", headers })).body.getReader();
  const seen = JSON.parse(Buffer.from((await reader.read()).value).toString());
  expect(seen).toMatchObject({ "x-mine": "1", "x-appengine-user-ip": "127.0.0.1" });
  expect(JSON.stringify(seen)).not.toMatch(/forged|0\.1\.0\.2|s3cr3t/);
  const ticket = seen["x-appengine-api-ticket"];
  expect(ticket).toMatch(/ POST \/a\/b$/);
  await api.cache("Stats", {}, ticket);
  await writer.close();
  await reader.read();
  await expect.poll(() => api.cache("Stats", {}, ticket).catch(({ status }) => status)).toBe(401);
});

test("a front end that cannot listen is refused", async () => {
  const box = sandbox();
  const { hostPort } = await box.start("--store=memory");
  expectRefusal(await box.run("exec", `--front-end=${hostPort}`, "--", "true"), "--front-end cannot listen");
  expectRefusal(await box.run("exec", "--front-end=here", "--", "true"), "Write PORT or HOST:PORT");
});
