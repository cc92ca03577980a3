import { create, fromBinary, fromJsonString, toBinary, toJsonString } from "@bufbuild/protobuf";
import { CreateTaskRequestSchema } from "../../src/protocol/generated/full/google/cloud/tasks/v2/cloudtasks_pb.js";
import { type Task, TaskSchema } from "../../src/protocol/generated/full/google/cloud/tasks/v2/task_pb.js";
import { PROJECT } from "../client/client.js";
import { GRPC_PREFIX_BYTES, GrpcConnection } from "../client/grpc.js";
import { HttpConnection } from "../client/http.js";
import { orThrow } from "../failure.js";
import { compare } from "../load/compare.js";
import { committing } from "../load/data.js";
import { type Operation, sharing } from "../load/workload.js";
import { expectSame } from "../model/expect.js";
import { loadKindred } from "../models/kindred.js";
import { kindred } from "../servers/contenders.js";
import { withServers } from "../servers/server.js";
import type { Settings } from "../settings.js";
import { type Finding, judge } from "./finding.js";
import { BODY, outbox, QUEUE } from "./tasks.js";

/** No task falls due while the benchmark runs, so nothing is ever sent. */
const DELAY_SECONDS = 86_400;
const TARGET = "http://127.0.0.1:9";

/** Adding a task is one insert, so each way is set beside the insert of an entity like the outbox's. */
export async function* taskAdds(settings: Settings): AsyncIterable<Finding> {
  const library = await loadKindred();
  const { p } = library;
  const welcome = library.task("welcome", { user: p.string(), post: p.int() }, () => {});
  const request = create(CreateTaskRequestSchema, {
    parent: QUEUE,
    task: {
      scheduleTime: { seconds: BigInt(Math.floor(Date.now() / 1000) + DELAY_SECONDS) },
      messageType: { case: "httpRequest", value: { url: `${TARGET}/work`, body: Buffer.from(BODY) } },
    },
  });
  const binary = Buffer.from(toBinary(CreateTaskRequestSchema, request));
  const json = Buffer.from(toJsonString(CreateTaskRequestSchema, request));
  const expectName = (name: string): void => expectSame("The task's name", /\d{16}$/.test(name), true);
  const creating =
    (post: () => Promise<Buffer[]>, decode: (reply: Buffer) => Task): Operation =>
    async () => {
      const chunks = await post();
      return () => expectName(decode(Buffer.concat(chunks)).name);
    };

  for (const store of settings.stores) {
    yield* await withServers("grpc", async (start) => {
      const server = await start(kindred(store, settings, "--task-target", TARGET));
      const { client, hostPort } = server;
      const [grpc, rest] = [new GrpcConnection(hostPort), new HttpConnection(hostPort, "application/json")];
      const db = await library.open({ host: hostPort, project: PROJECT, runTasks: false });
      const ways: Record<string, Operation> = {
        "an insert": committing(client, [outbox(DELAY_SECONDS, "")]),
        "an outbox entity": committing(client, [outbox(DELAY_SECONDS)]),
        "Cloud Tasks over gRPC": creating(
          () => grpc.post("/google.cloud.tasks.v2.CloudTasks/CreateTask", binary),
          (reply) => fromBinary(TaskSchema, reply.subarray(GRPC_PREFIX_BYTES)),
        ),
        "Cloud Tasks over REST": creating(
          () => rest.post(`/v2/${QUEUE}/tasks`, json),
          (reply) => fromJsonString(TaskSchema, reply.toString()),
        ),
        async "enqueue()"() {
          const name = await db.run(() => welcome.enqueue({ user: "ann", post: 1 }, { delaySeconds: DELAY_SECONDS }));
          return () => expectName(name);
        },
      };
      try {
        const entrants = Object.values(ways).map((way) => ({
          server,
          prepare: () => sharing([way], settings.concurrency),
        }));
        const [insert, ...adds] = (await compare(entrants, settings)).map(orThrow);
        return adds.map(({ rate, serverCpuUs, clientCpuUs }, i) => {
          const figures = [
            ["tasks", rate, "/s"],
            ["inserts", insert!.rate, "/s"],
            ["server CPU", serverCpuUs, "µs"],
            ["for an insert", insert!.serverCpuUs, "µs"],
            ["client CPU", clientCpuUs, "µs"],
          ] as const;
          return judge(`${store}, ${Object.keys(ways)[i + 1]}`, figures, "at least", 0.5);
        });
      } finally {
        grpc.close();
        rest.close();
        await db.close();
      }
    });
  }
}
