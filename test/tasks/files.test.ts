import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startServer } from "../../src/server/index.js";
import { keepQueueFile } from "../../src/tasks/files/queue-file.js";
import { openDb, refused } from "../support/db.js";
import { eventually, FAST, fileOf, openQueues, queuesAt } from "./support.js";

async function read(name, content) {
  let queues;
  const stop = await keepQueueFile(fileOf(name, content), expect.fail, (found) => (queues = found));
  stop();
  return Object.fromEntries(queues);
}

const YAML = `total_storage_limit: 1.2G
queue:
- name: mail  # slow
  rate: 90/m
  bucket_size: 20
  max_concurrent_requests: 2
  target: v2.worker
  retry_parameters:
    task_retry_limit: 0
    task_age_limit: 1.5h
    min_backoff_seconds: 0.5
    max_backoff_seconds: 200
    max_doublings: 0
- name: 2024
  mode: pull
  acl:
  - user_email: a@example.com
`;
const XML = `<?xml version="1.0" encoding="UTF-8"?>
<queue-entries xmlns="http://appengine.google.com/ns/1.0">
  <total-storage-limit>1.2G</total-storage-limit>
  <queue>
    <name> mail </name> <!-- slow -->
    <rate>90/m</rate>
    <bucket-size>20</bucket-size>
    <max-concurrent-requests>2</max-concurrent-requests>
    <target>v2.worker</target>
    <retry-parameters>
      <task-retry-limit>0</task-retry-limit>
      <task-age-limit>1.5h</task-age-limit>
      <min-backoff-seconds>0.5</min-backoff-seconds>
      <max-backoff-seconds>200</max-backoff-seconds>
      <max-doublings>0</max-doublings>
    </retry-parameters>
  </queue>
  <queue><name>2024</name><mode>pull</mode><acl><user-email>a@example.com</user-email></acl></queue>
</queue-entries>
`;

test.each([
  ["queue.yaml", YAML],
  ["queue.xml", XML],
  ["windows.yaml", `\ufeff${YAML.replaceAll("\n", "\r\n")}`],
  ["WINDOWS.XML", `\ufeff${XML.replaceAll("\n", "\r\n")}`],
])("every setting of %s is read", async (name, content) => {
  expect(await read(name, content)).toMatchObject({
    mail: {
      mode: "push",
      rate: 1.5,
      bucketSize: 20,
      maxConcurrent: 2,
      target: "v2.worker",
      retry: { maxAttempts: 1, maxAgeSeconds: 5400, minBackoffSeconds: 0.5, maxBackoffSeconds: 200, maxDoublings: 0 },
    },
    2024: { mode: "pull" },
  });
});

test("anchors and merges share settings, and an empty file has no queues", async () => {
  const text =
    "queue:\n- &base\n  name: a\n  rate: 2/s\n  retry_parameters: &r {task_retry_limit: 4}\n- <<: *base\n  name: b\n- {name: c, retry_parameters: *r}\n";
  const retry = { maxAttempts: 5 };
  expect(await read("queue.yaml", text)).toMatchObject({ b: { rate: 2, retry }, c: { rate: 5, retry } });
  for (const empty of ["", "# none\n", "queue:\n"]) expect(await read("queue.yaml", empty)).toEqual({});
});

test.each([
  ["queue.yaml", "queue:\n- name: a\n  rate: 5\n", ':3: "rate" is "5"; expected a rate such as 5/s'],
  ["queue.yaml", "queue:\n- name: a\n  rate: 1,5/s\n", ':3: "rate" is "1,5/s"'],
  ["queue.yaml", "queue:\n- name: a_b\n", ':2: "name" is "a_b"'],
  ["queue.yaml", "queue:\n- rate: 1/s\n", ':2: "name" is missing'],
  ["queue.yaml", "queue:\n- name: a\n- name: a\n", ':3: the queue "a" is declared twice'],
  [
    "queue.yaml",
    "queue:\n- name: a\n  bucket_size: 501\n",
    ':3: "bucket_size" is "501"; expected a whole number from 1 to 500',
  ],
  ["queue.yaml", "queue:\n- name: a\n  task_retry_limit: 1\n", ':3: unknown key "task_retry_limit"'],
  [
    "queue.yaml",
    "queue:\n- name: a\n  retry_parameters:\n    min_backoff_seconds: 9\n    max_backoff_seconds: 1\n",
    ":4: the minimum",
  ],
  ["queue.yaml", "queues:\n- name: a\n", ':1: unknown key "queues"'],
  ["queue.yaml", "queue:\n- &a\n  <<: *a\n", ':3: expected "name: ..."'],
  ["queue.yaml", Buffer.from("queue:\n", "utf16le"), ":1: this is not UTF-8"],
  [
    "queue.xml",
    "<queue-entries>\n<queue><name>a</name>\n<name>b</name></queue></queue-entries>",
    ":3: a second <name>",
  ],
  [
    "queue.xml",
    "<queue-entries>\n<queue>\n<bucket_size/></queue></queue-entries>",
    ':3: unknown element "bucket_size"',
  ],
])("mistake %# in %s is refused by line", async (name, content, message) => {
  await expect(read(name, content)).rejects.toMatchObject({
    name: "SetupError",
    message: expect.stringContaining(name + message),
  });
});

test("a missing file stops the start", async () => {
  await expect(startServer({ queueFile: "/no/queue.yaml" })).rejects.toThrow("/no/queue.yaml: cannot read it");
});

test("a queue that is dropped from the file keeps its tasks, and a broken edit changes nothing", async () => {
  const { add, queueFile, queues, handler, logged, tasks } = await openQueues({
    queues: "queue:\n- name: mail\n  rate: 0\n",
  });
  await add({ queue: "mail" });
  writeFileSync(queueFile, "queue:\n- name: mail\n  rate: fast\n");
  await eventually(() => expect(logged).toEqual([expect.stringMatching(/queue.yaml:3: .* stay as they were/)]));
  expect(await queues()).toMatchObject([{ state: "RUNNING" }]);

  writeFileSync(queueFile, FAST);
  await eventually(async () => expect(await queues()).toMatchObject([{ state: "RUNNING" }, { state: "DISABLED" }]));
  await refused(add({ queue: "mail" }), "Queue does not exist");
  expect(await tasks("mail")).toHaveLength(1);

  writeFileSync(queueFile, "queue:\n- name: mail\n  rate: 1/s\n");
  await handler.received(1);
});

const CASES = process.env.KINDRED_CASES;

describe.runIf(CASES)("real queue files", () => {
  const expected = CASES ? JSON.parse(readFileSync(join(CASES, "samples/expected.json"), "utf8")).queues : {};
  test.each(Object.entries(expected))("%s lists its queues", async (file, names) => {
    const { hostPort } = await openDb({ queueFile: join(CASES, "samples/queues", file) });
    const listed = await queuesAt(hostPort, "any-project").queues();
    expect(listed.map(({ name }) => name.split("/").at(-1))).toEqual(names.toSorted());
  });
});
