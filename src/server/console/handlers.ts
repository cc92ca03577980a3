import type { HttpRequest } from "../router.js";
import type { NameLevel } from "./api.js";
import { indexSize, indexTexts } from "./indexes.js";
import { listNames } from "./names.js";
import { countResults, readPage } from "./page.js";
import { controlQueue, controlTask, getTask, listQueues, listTasks } from "./queues.js";
import { save } from "./save.js";
import { scan } from "./scan.js";
import type { Scope } from "./scope.js";
import { weighDraft } from "./weight.js";

type Handler = (scope: Scope, request: HttpRequest, body: Record<string, unknown>) => Promise<object | void>;

export const HANDLERS = {
  names: (scope, { params, query }) => listNames(scope, params.level as NameLevel, new URLSearchParams(query)),
  page: (scope, _, body) => readPage(scope, body),
  count: (scope, _, body) => countResults(scope, body),
  scan: (scope, _, body) => scan(scope, body),
  weigh: (scope, _, body) => weighDraft(scope, body),
  save: (scope, { params }, body) => save(scope, params.project!, body),
  indexTexts: (scope, { params }) => indexTexts(scope, params.project!),
  indexSize: (scope, { params }) => indexSize(scope, params.project!, params.id!),
  listQueues,
  controlQueue,
  listTasks,
  getTask,
  controlTask,
} satisfies Record<string, Handler>;
