// The examples of docs/operations.md: each official client, with TLS and a token.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { tempDir, tempFile } from "../test/support/files.ts";
import { launch } from "../test/support/process.ts";
import { loopbackEnvironment } from "./environment.js";
import { runTests, serve } from "./harness.js";
import { go, java, python } from "./toolchains.js";

const CERTIFICATE = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
const squeeze = (code) => code.replace(/\s+/g, "");

/** Checks that the documented code is in `source`. Gives a server's address, and the variables that lead to it. */
async function prepareExample(language, source) {
  const [, block] = new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "is").exec(read("../docs/operations.md"));
  expect(squeeze(read(source))).toContain(squeeze(block));

  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(tempDir(), name));
  execFileSync("openssl", [...CERTIFICATE.split(" "), "-out", cert, "-keyout", key], { stdio: "pipe" });
  const tokens = tempFile("writer projects=shop\nreader read-only\n");
  const hostPort = await serve(["--tls-cert", cert, "--tls-key", key, "--token-file", tokens]);
  const env = {
    KINDRED_ENDPOINT: hostPort.replace("127.0.0.1", "localhost"),
    KINDRED_CA_FILE: cert,
    GOOGLE_CLOUD_DISABLE_GRPC: "true",
    REQUESTS_CA_BUNDLE: cert,
    grpc_proxy: undefined,
    https_proxy: undefined,
    HTTPS_PROXY: undefined,
  };
  return { hostPort, env };
}

test("Node connects with TLS and a token, as documented", async () => {
  const { hostPort, env } = await prepareExample("js", "node/secure.js");
  const { exited, output } = launch(process.execPath, [fileURLToPath(new URL("node/secure.js", import.meta.url))], {
    env: { ...env, ...loopbackEnvironment(hostPort), DATASTORE_EMULATOR_HOST: undefined },
  });
  expect((await exited).status, output()).toBe(0);
});

test.for([
  ["Python", python, "test_secure.py", "python/test_secure.py"],
  ["Go", go, "-run=Secure", "go/secure_test.go"],
  ["Java", java, "SecureTest", "java/src/test/java/kindred/SecureTest.java"],
])("%s connects with TLS and a token, as documented", async ([language, toolchain, selection, source]) => {
  const { hostPort, env } = await prepareExample(language, source);
  await runTests({ toolchain }, selection, hostPort, env);
});
