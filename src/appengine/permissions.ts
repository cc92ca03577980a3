// What each method does, and to which app, so that a limited token can be judged before it runs.
//
// Whatever has no rule here is refused. A rule finds the app where its method does. Further keys need no look: the engine
// refuses a key or a transaction of another project than the request's.
import { quote } from "../data/names.js";
import { toBytes } from "../protocol/bytes.js";
import * as v3 from "../protocol/generated/own/appengine/datastore_pb.js";
import type { AddRequest, BulkAddRequest } from "../protocol/generated/own/appengine/taskqueue_pb.js";
import { StatusError } from "../protocol/status.js";
import { App } from "./datastore/app.js";
import type { OpenTransactions } from "./datastore/open/open-transactions.js";
import { nextStep } from "./datastore/queries.js";
import { given, type Caller } from "./method.js";

interface Claim {
  /** None for a request that names nothing. */
  readonly app?: App | undefined;
  readonly writes?: boolean;
  /** The transaction that it goes on with or ends, which may be another app's. */
  readonly transaction?: v3.Transaction | undefined;
}

type Rule = (request: never, project: string) => Claim;

const appOfKey = (reference: Uint8Array | undefined): App | undefined =>
  reference && App.ofReference(toBytes(reference));
const querying = ({ app, transaction }: v3.Query): Claim => ({ app: App.of(app), transaction });
const ending = (transaction: v3.Transaction): Claim => ({ transaction });
const adding = (task: AddRequest | undefined, project: string): Claim =>
  task?.transaction ? { transaction: task.transaction, writes: true } : { app: App.of(project), writes: true };

/** The rules of methods that work on the cache or the queues of the ticket's project. */
const inProject = (service: string, writes: boolean, methods: string[]): [string, Rule][] =>
  methods.map((method) => [`${service}.${method}`, (_, project) => ({ app: App.of(project), writes })]);

const OWN_RULES: Record<string, Rule> = {
  "datastore_v3.Get": ({ key, transaction }: v3.GetRequest) => ({ app: appOfKey(key[0]), transaction }),
  "datastore_v3.Put": ({ entity: [first], transaction }: v3.PutRequest) => ({
    app: first && App.ofEntity(toBytes(first)),
    writes: true,
    transaction,
  }),
  "datastore_v3.Delete": ({ key, transaction }: v3.DeleteRequest) => ({
    app: appOfKey(key[0]),
    writes: true,
    transaction,
  }),
  "datastore_v3.RunQuery": querying,
  "datastore_v3.Next": (request: v3.NextRequest) => querying(nextStep(request).query),
  "datastore_v3.DeleteCursor": () => ({}),
  // A transaction that can write takes locks, and so holds up writers.
  "datastore_v3.BeginTransaction": ({ app, mode, previous }: v3.BeginTransactionRequest) => ({
    app: App.of(app),
    writes: mode !== v3.BeginTransactionRequest_Mode.READ_ONLY,
    transaction: previous,
  }),
  "datastore_v3.Commit": ending,
  "datastore_v3.Rollback": ending,
  "datastore_v3.AllocateIds": (request: v3.AllocateIdsRequest) => ({
    app: appOfKey(request.reserve[0] ?? given(request, "modelKey")),
    writes: true,
  }),
  "datastore_v3.GetIndices": ({ app }: v3.GetIndicesRequest) => ({ app: App.of(app) }),
  "taskqueue.Add": adding,
  "taskqueue.BulkAdd": ({ task }: BulkAddRequest, project) => adding(task[0], project),
};

const RULES: ReadonlyMap<string, Rule> = new Map([
  ...Object.entries(OWN_RULES),
  ...inProject("memcache", false, ["Get", "Stats"]),
  // ndb trusts what it finds in the cache, so writing there is as good as writing an entity.
  ...inProject("memcache", true, ["Set", "Delete", "Increment", "BatchIncrement", "FlushAll"]),
  ...inProject("taskqueue", false, ["FetchQueueStats"]),
  ...inProject("taskqueue", true, ["Delete", "PurgeQueue", "QueryAndOwnTasks", "ModifyTaskLease"]),
]);

/** Rejects with PERMISSION_DENIED unless the call's rights cover the request of the method of that name. */
export async function permit(
  name: string,
  request: unknown,
  { project, call }: Caller,
  open: OpenTransactions,
): Promise<void> {
  const rule = RULES.get(name);
  if (!rule) throw denied(`${name} needs a token that is neither read-only nor limited to projects.`);
  const { app, writes, transaction } = rule(request as never, project);
  const resumed = transaction && (await open.get(transaction.handle));
  for (const touched of [app, resumed && App.of(resumed.app)]) {
    const projectId = touched?.partition.projectId;
    if (projectId !== undefined && call.projects?.has(projectId) === false) {
      throw denied(`This token is not for the project ${quote(projectId)}.`);
    }
  }
  if (call.rights !== "reading") return;
  if (writes) throw denied(`This token is read-only, and ${name} would change something.`);
  if (resumed && !resumed.readOnly) throw denied("This token is read-only, and can use only read-only transactions.");
}

const denied = (message: string): StatusError => new StatusError("PERMISSION_DENIED", message);
