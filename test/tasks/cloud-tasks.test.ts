// Google's own client for Cloud Tasks, in both of its transports.
import { createHmac } from "node:crypto";
import { CloudTasksClient } from "@google-cloud/tasks";
import { credentials, status } from "@grpc/grpc-js";
import { PassThroughClient } from "google-auth-library";
import { describe, expect, onTestFinished, test } from "vitest";
import { range } from "../support/db.js";
import { tempFile } from "../support/files.js";
import { eventually, FAST, openQueues, stoppedClock } from "./support.js";

const PARENT = "projects/demo/locations/europe-west1";
const named = (queue) => `${PARENT}/queues/${queue}`;

const TRANSPORTS = {
  gRPC: () => ({ sslCreds: credentials.createInsecure() }),
  REST: () => ({ fallback: true, protocol: "http", authClient: new PassThroughClient() }),
};

describe.each(Object.keys(TRANSPORTS))("over %s", (transport) => {
  async function open(options = {}) {
    const opened = await openQueues(options);
    const client = new CloudTasksClient({
      apiEndpoint: "127.0.0.1",
      port: opened.server.port,
      ...TRANSPORTS[transport](),
    });
    onTestFinished(() => client.close());
    const create = async (task, queue = "default") => (await client.createTask({ parent: named(queue), task }))[0];
    return { ...opened, client, create };
  }

  /** The REST client works out its code from the HTTP status, and gives the whole reply as its message. */
  async function fails(call, code, message) {
    const error = await call.then(
      () => expect.fail("The call succeeded."),
      (error) => error,
    );
    expect(error.message).toContain(message);
    if (transport === "gRPC") expect(status[error.code]).toBe(code);
    else expect(`${status[error.code]} ${error.message}`).toContain(code);
  }

  test("a queue is created, changed, listed and deleted", async () => {
    const { client, create } = await open({ queues: "queue:\n- name: from-file\n  rate: 30/m\n  target: v1.worker\n" });
    const name = named("mail");
    const [created] = await client.createQueue({ parent: PARENT, queue: { name, retryConfig: { maxAttempts: 3 } } });
    expect(created).toMatchObject({
      name,
      state: "RUNNING",
      rateLimits: { maxDispatchesPerSecond: 500, maxBurstSize: 100, maxConcurrentDispatches: 1000 },
      retryConfig: { maxAttempts: 3, minBackoff: { nanos: 1e8 }, maxBackoff: { seconds: "3600" }, maxDoublings: 16 },
    });
    await fails(client.createQueue({ parent: PARENT, queue: { name } }), "ALREADY_EXISTS", "already exists");
    await fails(
      client.createQueue({ parent: PARENT, queue: { name: named("from-file") } }),
      "ALREADY_EXISTS",
      "exists",
    );

    const rateLimits = { maxDispatchesPerSecond: 2, maxConcurrentDispatches: 9 };
    const updateMask = { paths: ["rate_limits.max_dispatches_per_second"] };
    expect((await client.updateQueue({ queue: { name, rateLimits }, updateMask }))[0]).toMatchObject({
      rateLimits: { maxDispatchesPerSecond: 2, maxConcurrentDispatches: 1000 },
      retryConfig: { maxAttempts: 3 },
    });
    await client.updateQueue({ queue: { name: named("by-update") } });
    await client.pauseQueue({ name });

    const [all] = await client.listQueues({ parent: PARENT, pageSize: 2 }, { autoPaginate: false });
    expect(all.map(({ name }) => name)).toEqual([named("by-update"), named("from-file")]);
    expect(all[1]).toMatchObject({
      rateLimits: { maxDispatchesPerSecond: 0.5, maxBurstSize: 5 },
      retryConfig: { maxAttempts: -1 },
      appEngineRoutingOverride: { service: "worker", version: "v1" },
    });
    expect((await client.listQueues({ parent: PARENT, filter: "state: PAUSED" }))[0]).toMatchObject([{ name }]);
    expect((await client.listQueues({ parent: "projects/other/locations/x" }))[0]).toHaveLength(1);

    const task = await create({ appEngineHttpRequest: {} }, "mail");
    await client.deleteQueue({ name });
    await fails(client.getQueue({ name }), "NOT_FOUND", "Queue does not exist");
    await fails(client.getTask({ name: task.name }), "NOT_FOUND", "does not exist");
    await fails(client.createQueue({ parent: PARENT, queue: { name } }), "FAILED_PRECONDITION", "too recently");
    await fails(client.deleteQueue({ name: named("from-file") }), "FAILED_PRECONDITION", "queue file");
  });

  test("HTTP and App Engine tasks are delivered", async () => {
    const { create, handler } = await open();
    const body = Buffer.from([0, 255, 10]);
    const headers = { "Content-Type": "image/png", "X-AppEngine-Current-Namespace": "forged" };
    const oidcToken = { serviceAccountEmail: "a@demo.example" };
    const http = await create({
      httpRequest: { url: `${handler.url}/a?b`, httpMethod: "PATCH", headers, body, oidcToken },
    });
    expect(http).toMatchObject({ view: "BASIC", dispatchDeadline: { seconds: "600" }, httpRequest: { oidcToken } });
    await handler.received(1);
    const appEngine = await create({ appEngineHttpRequest: { relativeUri: "/c", headers, body } });
    expect(appEngine.appEngineHttpRequest.body).toHaveLength(0);
    expect(await handler.received(2)).toMatchObject([
      { method: "PATCH", url: "/a?b", raw: body, headers: { "x-cloudtasks-taskname": http.name.split("/").at(-1) } },
      {
        method: "POST",
        url: "/c",
        raw: body,
        headers: { "x-appengine-queuename": "default", "content-type": "image/png" },
      },
    ]);
    expect(JSON.stringify(handler.requests)).not.toContain("forged");
  });

  test("a paused queue holds its tasks, which can be listed, run, deleted and purged", async () => {
    const { client, create, handler, drained } = await open();
    const name = named("default");
    const nameOf = (id) => `${name}/tasks/${id}`;
    const add = (id) => create({ name: nameOf(id), appEngineHttpRequest: { body: Buffer.from(id) } });
    expect((await client.pauseQueue({ name }))[0].state).toBe("PAUSED");
    for (const i of range(5)) await add(`t${i}`);
    await fails(add("t0"), "ALREADY_EXISTS", "already exists");

    const listed = [];
    for await (const task of client.listTasksAsync(
      { parent: name, pageSize: 2, responseView: "FULL" },
      { autoPaginate: false },
    )) {
      listed.push(Buffer.from(task.appEngineHttpRequest.body).toString());
    }
    expect(listed).toEqual(["t0", "t1", "t2", "t3", "t4"]);

    expect((await client.runTask({ name: nameOf("t3") }))[0].dispatchCount).toBe(1);
    await eventually(() => fails(client.getTask({ name: nameOf("t3") }), "NOT_FOUND", "existed recently"));
    await client.deleteTask({ name: nameOf("t0") });
    expect((await client.purgeQueue({ name }))[0].purgeTime).not.toBeNull();
    for (const id of ["t0", "t1", "t3"]) await fails(add(id), "ALREADY_EXISTS", "too recently");
    await add("t5");
    await client.resumeQueue({ name });
    await drained();
    expect(handler.bodies()).toEqual(["t3", "t5"]);
  });

  test("a name comes free an hour after its task, in a queue of the API", async () => {
    const clock = stoppedClock();
    const { client, create, drained } = await open({ clock });
    await client.createQueue({ parent: PARENT, queue: { name: named("q") } });
    const add = () => create({ name: `${named("q")}/tasks/t`, appEngineHttpRequest: {} }, "q");
    await add();
    await drained("q");
    clock.advance(3599);
    await fails(add(), "ALREADY_EXISTS", "too recently");
    clock.advance(1);
    await add();
  });

  test("of many who add one name at once, one succeeds", async () => {
    const { create } = await open({ store: "disk" });
    const adding = range(8).map(() => create({ name: `${named("default")}/tasks/t`, appEngineHttpRequest: {} }));
    expect((await Promise.allSettled(adding)).filter(({ value }) => value)).toHaveLength(1);
  });

  test("bad tasks and queues are refused", async () => {
    const { client, create, handler } = await open({ queues: `${FAST}- name: pulled\n  mode: pull\n` });
    const httpRequest = { url: handler.url };
    const invalid = (call, message) => fails(call, "INVALID_ARGUMENT", message);
    await fails(create({ httpRequest }, "nowhere"), "NOT_FOUND", "Queue does not exist");
    await fails(create({ httpRequest }, "pulled"), "FAILED_PRECONDITION", "pull queue");
    await invalid(create({}), "needs an http_request");
    await invalid(create({ httpRequest: { url: "/path" } }), "must begin with http");
    await invalid(create({ httpRequest: { url: "http://other.test/" } }), "may not be sent to other.test");
    await invalid(create({ appEngineHttpRequest: { relativeUri: handler.url } }), "must begin with");
    await invalid(create({ httpRequest, name: `${named("pulled")}/tasks/t` }), "is not in");
    await invalid(create({ httpRequest, name: `${named("default")}/tasks/a.b` }), "letters, digits");
    await invalid(create({ httpRequest, dispatchDeadline: { seconds: 5 } }), "15 seconds to 30 minutes");
    await invalid(
      create({ httpRequest, scheduleTime: { seconds: Math.floor(Date.now() / 1000) + 31 * 86_400 } }),
      "30 days",
    );
    const queue = (fields) => client.createQueue({ parent: PARENT, queue: { name: named("q"), ...fields } });
    await invalid(queue({ name: named("a_b") }), "letters, digits or hyphens");
    await invalid(queue({ rateLimits: { maxConcurrentDispatches: 5001 } }), "from 1 to 5000");
    await invalid(queue({ retryConfig: { minBackoff: { seconds: 9 }, maxBackoff: { seconds: 1 } } }), "greater than");
    await invalid(
      client.updateQueue({ queue: { name: named("q") }, updateMask: { paths: ["state"] } }),
      "cannot be set",
    );
  });

  test("an OIDC token is a JWT that the task secret signs", async () => {
    const { create, handler } = await open({ taskSecretFile: tempFile("s3cret") });
    const oidcToken = { serviceAccountEmail: "a@demo.example" };
    await create({ httpRequest: { url: handler.url, headers: { Authorization: "Basic old" }, oidcToken } });
    const [{ headers }] = await handler.received(1);
    const [, signed, claims, signature] = /^Bearer ([\w-]+\.([\w-]+))\.([\w-]+)$/.exec(headers.authorization);
    expect(signature).toBe(createHmac("sha256", "s3cret").update(signed).digest("base64url"));
    expect(JSON.parse(Buffer.from(claims, "base64url"))).toMatchObject({ email: "a@demo.example", aud: handler.url });
  });

  test("a policy is kept", async () => {
    const { client } = await open();
    const resource = named("default");
    const bindings = [{ role: "roles/cloudtasks.enqueuer", members: ["allUsers"] }];
    await client.setIamPolicy({ resource, policy: { bindings } });
    expect((await client.getIamPolicy({ resource }))[0]).toMatchObject({ bindings });
    const permissions = ["cloudtasks.tasks.create"];
    expect((await client.testIamPermissions({ resource, permissions }))[0]).toEqual({ permissions });
  });
});
