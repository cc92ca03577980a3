// The examples of docs/tasks.md, each through its language's own client.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { tempFile } from "../test/support/files.ts";
import { queuesAt, startHandler } from "../test/tasks/support.ts";
import { runTests, serve } from "./harness.js";
import { go, java, python } from "./toolchains.js";

const EXAMPLES = [
  ["Python", python, "test_outbox.py::test_outbox", "python/test_outbox.py"],
  ["Go", go, "-run=Outbox", "go/outbox_test.go"],
  ["Java", java, "OutboxTest", "java/src/test/java/kindred/OutboxTest.java"],
];

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
const squeeze = (code) => code.replace(/\s+/g, " ").trim();

test.for(EXAMPLES)(
  "%s adds a task in a transaction, as documented",
  async ([language, toolchain, selection, source]) => {
    const blocks = [...read("../docs/tasks.md").matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gis"))];
    expect(blocks).not.toEqual([]);
    for (const [, block] of blocks) expect(squeeze(read(source))).toContain(squeeze(block));

    const handler = await startHandler();
    const hostPort = await serve(["--task-target", handler.url]);
    await runTests({ toolchain }, selection, hostPort);
    await queuesAt(hostPort).drained();
    expect(handler.requests).toMatchObject([{ method: "POST", url: "/ship", body: language }]);
  },
);

test("Python checks a signature, as documented", async () => {
  const secret = "s3cret";
  const handler = await startHandler((request, { req: { rawHeaders } }) => {
    request.headers = Object.fromEntries(rawHeaders.flatMap((name, i) => (i % 2 ? [] : [[name, rawHeaders[i + 1]]])));
    return 200;
  });
  const hostPort = await serve(["--task-secret-file", tempFile(secret)]);
  const httpRequest = { url: `${handler.url}/a?b=c`, body: Buffer.from("héllo").toString("base64") };
  await queuesAt(hostPort).rest("POST", "/default/tasks", { task: { httpRequest } });
  const REQUEST = JSON.stringify({ ...(await handler.received(1))[0], secret });
  await runTests({ toolchain: python }, "test_outbox.py::test_signature", hostPort, { REQUEST });
});
