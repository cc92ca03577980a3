import { appengine, appengineGo, appenginePython } from "./appengine.js";
import { consoleTarget } from "./console.js";
import { contention } from "./contention.js";
import { fairness } from "./fairness.js";
import type { Target } from "./finding.js";
import { history } from "./history.js";
import { indexRows } from "./index-rows.js";
import { resident, scale } from "./large.js";
import { level } from "./level.js";
import { lookup } from "./lookup.js";
import { middleware } from "./middleware.js";
import { models, modelSetups, modelShapes, testDatabase } from "./models.js";
import { ready } from "./ready.js";
import { stores } from "./stores.js";
import { taskAdds } from "./task-adds.js";
import { tasks } from "./tasks.js";
import { traceViews } from "./trace-views.js";
import { tracing } from "./tracing.js";
import { formats, transfer } from "./transfer.js";

interface Entry {
  readonly run: Target;
  readonly summary: string;
  /** It takes very long, or needs more than Node, so `all` leaves it out. */
  readonly onlyIfNamed?: true;
}

export const TARGETS = {
  ready: { run: ready, summary: "time to the ready line, beside a bare node -e 0" },
  lookup: { run: lookup, summary: "CPU of a one-key Lookup over gRPC, beside a bare node:http2 echo" },
  scale: { run: scale, summary: "CPU of limit-20 queries at --large-entities, beside --entities" },
  resident: { run: resident, summary: "resident memory through the load and queries of scale" },
  "index-rows": { run: indexRows, summary: "index rows scanned, beside rows returned plus offset" },
  contention: { run: contention, summary: "16 clients incrementing one entity, beside one client" },
  history: { run: history, summary: "CPU of reads after --overwrites of each entity, beside none" },
  fairness: { run: fairness, summary: "Lookup p99 beside long scans and index builds, at --large-entities / 10" },
  models: { run: models, summary: "the model library, beside @google-cloud/datastore and (with --gstore) gstore-node" },
  "model-shapes": { run: modelShapes, summary: "wide entities, long lists and blobs, beside @google-cloud/datastore" },
  "model-setups": {
    run: modelSetups,
    summary: "models in process and with each shared cache, beside plain gRPC; needs memcached and redis-server",
    onlyIfNamed: true,
  },
  "test-db": { run: testDatabase, summary: "a fresh test database, beside a bare node -e 0" },
  tasks: { run: tasks, summary: "dispatch of --entities tasks, beside single commits, and with many waiting or done" },
  "task-adds": { run: taskAdds, summary: "adding a task by Cloud Tasks, the outbox and enqueue(), beside an insert" },
  tracing: { run: tracing, summary: "one-key Lookups for each second of CPU, beside a server that records no traces" },
  middleware: { run: middleware, summary: "CPU of a request through each middleware, beside a bare db.run" },
  "trace-views": { run: traceViews, summary: "the traces' JSON API on a full ring" },
  console: {
    run: consoleTarget,
    summary: "the list of kinds and the first page at --large-entities, beside --entities",
  },
  appengine: { run: appengine, summary: "entities, memcache and tasks through App Engine's API, beside HTTP+protobuf" },
  "appengine-python": { run: appenginePython, summary: "an ndb query, beside Google's Python stub", onlyIfNamed: true },
  "appengine-go": { run: appengineGo, summary: "App Engine's Go library, beside the Cloud client", onlyIfNamed: true },
  transfer: {
    run: transfer,
    summary: "import and export of 1 kB for each of --large-entities, beside batched commits",
    onlyIfNamed: true,
  },
  formats: { run: formats, summary: "JSON Lines, CSV and BigQuery files of --large-entities / 20, beside commits" },
  stores: {
    run: stores,
    summary: "a get, commits and a query on each shared store, beside its bare driver",
    onlyIfNamed: true,
  },
  level: { run: level, summary: "resident memory through --level-seconds of overwriting", onlyIfNamed: true },
} satisfies Record<string, Entry>;

export type TargetName = keyof typeof TARGETS;
export const TARGET_NAMES = Object.keys(TARGETS) as TargetName[];
export const USUAL_TARGETS = TARGET_NAMES.filter((name) => !("onlyIfNamed" in TARGETS[name]));
