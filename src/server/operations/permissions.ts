// What each method and route does, and to which project, so that a limited token can be judged before it runs.
//
// Whatever has no rule here is refused. A rule reads a request with the same code as its handler does, so the two cannot
// be made to disagree. Keys need no look: the engine refuses a key, a partition or a transaction of another project than
// the request's.
import type { DescMessage } from "@bufbuild/protobuf";
import { quote } from "../../data/names.js";
import { Database } from "../../data/partition.js";
import type { Engine } from "../../engine/engine.js";
import { decode } from "../../engine/request.js";
import { toBytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import * as v1 from "../../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import { denied, limitCall, needsFullToken } from "../access.js";
import { readObject } from "../admin/own-route.js";
import type { Entity } from "../console/api.js";
import type { HttpRequest } from "../router.js";
import type { Grant } from "../tokens.js";

/** A gRPC method's encoded request, or the body of a route that stands for no method. */
export interface Attempt extends Partial<Pick<HttpRequest, "params" | "query" | "body">> {
  readonly message: Uint8Array;
  readonly call: Call;
}

const EVERY_PROJECT = Symbol();
const NO_PROJECT = Symbol();

interface Claim {
  readonly project: string | typeof EVERY_PROJECT | typeof NO_PROJECT;
  readonly writes?: boolean;
  /** The transaction that it begins or goes on with. One that can write takes locks, and so holds up writers. */
  readonly transaction?: { readonly databaseId: string; readonly id: Uint8Array } | "read-write";
}

type Rule = (attempt: Attempt) => Claim | Promise<Claim>;

export async function permit(grant: Grant, name: string, attempt: Attempt, engine: Engine): Promise<void> {
  const rule = RULES.get(name);
  if (!rule) throw needsFullToken(name);
  const { project, writes, transaction } = await rule(attempt);
  if (grant.projects && project !== NO_PROJECT) {
    if (project === EVERY_PROJECT) throw denied(`${name} covers every project, and this token does not.`);
    if (!grant.projects.has(project)) throw denied(`This token is not for the project ${quote(project)}.`);
  }
  limitCall(attempt.call, grant);
  if (!grant.readOnly) return;
  if (writes) throw denied(`This token is read-only, and ${name} would change something.`);
  if (!transaction) return;
  if (
    transaction === "read-write" ||
    (await engine.isReadWrite(Database.of(project as string, transaction.databaseId), toBytes(transaction.id)))
  ) {
    throw denied("This token is read-only, and can use only read-only transactions.");
  }
}

interface DatastoreRequest {
  readonly projectId: string;
  readonly databaseId: string;
  readonly readOptions?: v1.ReadOptions;
}

/** Also pins the call to the project that is judged. */
function inDatastore(request: DatastoreRequest, call: Call): Claim {
  const project = (call.projectId ??= request.projectId);
  const choice = request.readOptions?.consistencyType;
  if (choice?.case === "newTransaction") return { project, transaction: begun(choice.value) };
  return { project, transaction: choice?.case === "transaction" ? resumed(request, choice.value) : undefined };
}

const begun = (options: v1.TransactionOptions | undefined): Claim["transaction"] =>
  options?.mode.case === "readOnly" ? undefined : "read-write";
const resumed = ({ databaseId }: DatastoreRequest, id: Uint8Array): Claim["transaction"] => ({ databaseId, id });

function datastore(schema: DescMessage, writes: boolean): Rule {
  return ({ message, call }) => ({ ...inDatastore(decode(schema, message) as never, call), writes });
}

const DATASTORE: Record<string, Rule> = {
  "Datastore/Lookup": datastore(v1.LookupRequestSchema, false),
  "Datastore/RunQuery": datastore(v1.RunQueryRequestSchema, false),
  "Datastore/RunAggregationQuery": datastore(v1.RunAggregationQueryRequestSchema, false),
  "Datastore/AllocateIds": datastore(v1.AllocateIdsRequestSchema, true),
  "Datastore/ReserveIds": datastore(v1.ReserveIdsRequestSchema, true),
  "Datastore/BeginTransaction"({ message, call }) {
    const request = decode(v1.BeginTransactionRequestSchema, message);
    return { ...inDatastore(request, call), transaction: begun(request.transactionOptions) };
  },
  "Datastore/Rollback"({ message, call }) {
    const request = decode(v1.RollbackRequestSchema, message);
    return { ...inDatastore(request, call), transaction: resumed(request, request.transaction) };
  },
  // A read-only transaction ends in a commit without mutations.
  "Datastore/Commit"({ message, call }) {
    const request = decode(v1.CommitRequestSchema, message);
    const { transactionSelector: selector, mutations } = request;
    const transaction = selector.case === "transaction" ? resumed(request, selector.value) : undefined;
    return { ...inDatastore(request, call), writes: mutations.length > 0, transaction };
  },
};

const SERVICES = {
  DatastoreAdmin: async () =>
    (await import("../../protocol/generated/full/google/datastore/admin/v1/datastore_admin_pb.js")).DatastoreAdmin,
  Operations: async () =>
    (await import("../../protocol/generated/full/google/longrunning/operations_pb.js")).Operations,
  CloudTasks: async () =>
    (await import("../../protocol/generated/full/google/cloud/tasks/v2/cloudtasks_pb.js")).CloudTasks,
};

/** Each request has just one of these, but for CreateQueue, whose queue must lie in its parent. */
type Named = Partial<Record<"projectId" | "name" | "parent" | "resource", string>> & { queue?: { name: string } };

/** The rules of methods whose request has a project's id, or the name of a resource in it. */
function methods(service: keyof typeof SERVICES, writes: boolean, names: string[]): [string, Rule][] {
  return names.map((method) => [
    `${service}/${method}`,
    async ({ message }) => {
      const { input } = (await SERVICES[service]()).methods.find(({ name }) => name === method)!;
      const { projectId, name, parent, resource, queue } = decode(input, message) as Named;
      const path = name ?? parent ?? resource ?? queue?.name ?? "";
      return { project: projectId ?? /^projects\/([^/]+)/.exec(path)?.[1] ?? "", writes };
    },
  ]);
}

const routes = (rule: Rule, names: string[]): [string, Rule][] => names.map((name) => [name, rule]);
const textOr = (value: unknown): Claim["project"] => (typeof value === "string" && value) || EVERY_PROJECT;

const CONSOLE = "/kindred/console";
const QUEUE = `${CONSOLE}/projects/{project}/queues/{queue}`;

export const RULES: ReadonlyMap<string, Rule> = new Map([
  ...Object.entries(DATASTORE),
  ...methods("DatastoreAdmin", false, ["GetIndex", "ListIndexes"]),
  ...methods("DatastoreAdmin", true, ["CreateIndex", "DeleteIndex"]),
  ...methods("Operations", false, ["GetOperation", "ListOperations", "WaitOperation"]),
  ...methods("Operations", true, ["CancelOperation", "DeleteOperation"]),
  ...methods("CloudTasks", false, [
    "ListQueues",
    "GetQueue",
    "ListTasks",
    "GetTask",
    "GetIamPolicy",
    "TestIamPermissions",
  ]),
  ...methods("CloudTasks", true, [
    "CreateQueue",
    "UpdateQueue",
    "DeleteQueue",
    "PurgeQueue",
    "PauseQueue",
    "ResumeQueue",
  ]),
  ...methods("CloudTasks", true, ["SetIamPolicy", "CreateTask", "DeleteTask", "RunTask"]),

  ...routes(
    ({ params }) => ({ project: params!.project! }),
    [
      "GET /kindred/projects/{project}/indexes",
      `GET ${CONSOLE}/projects/{project}/indexes`,
      `GET ${CONSOLE}/projects/{project}/indexes/{id}/size`,
      `GET ${CONSOLE}/projects/{project}/queues`,
      `GET ${QUEUE}/tasks`,
      `GET ${QUEUE}/tasks/{task}`,
    ],
  ),
  ...routes(
    ({ params }) => ({ project: params!.project!, writes: true }),
    [
      "DELETE /kindred/projects/{project}/indexes/{id}",
      `POST ${CONSOLE}/projects/{project}/save`,
      `POST ${QUEUE}:{action}`,
      `POST ${QUEUE}/tasks/{task}:{action}`,
    ],
  ),
  ...routes(
    async ({ body, call }) => {
      const { readQuestion } = await import("../console/query.js");
      return inDatastore(readQuestion(readObject(body!).request).request, call);
    },
    [`POST ${CONSOLE}/page`, `POST ${CONSOLE}/count`, `POST ${CONSOLE}/scan`],
  ),
  [
    `POST ${CONSOLE}/weigh`,
    ({ body }) => ({
      project: textOr((readObject(body!).entity as Entity | undefined)?.key?.partitionId?.projectId),
    }),
  ],
  [
    `GET ${CONSOLE}/{level}`,
    ({ params, query }) => ({
      // The list of projects leaves out those that are not the token's.
      project: params!.level === "projects" ? NO_PROJECT : textOr(new URLSearchParams(query).get("project")),
    }),
  ],
  ["POST /kindred/snapshot", ({ body }) => ({ project: textOr(readObject(body!).project) })],
  ["POST /kindred/ids:adopt", ({ body }) => ({ project: textOr(readObject(body!).project), writes: true })],
  ...routes(() => ({ project: NO_PROJECT }), [`GET ${CONSOLE}/server`, "GET /kindred/patterns"]),
  ...routes(
    () => ({ project: EVERY_PROJECT }),
    ["GET /metrics", "GET /kindred/traces", "GET /kindred/traces/requests", "GET /kindred/traces/{id}"],
  ),
]);
