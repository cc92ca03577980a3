import type { HttpRequest } from "../router.js";
import type { NameLevel } from "./api.js";
import { indexSize, indexYaml } from "./indexes.js";
import { listNames } from "./names.js";
import { countResults, readPage } from "./page.js";
import { scan } from "./scan.js";
import type { Scope } from "./scope.js";
import { weighDraft } from "./weight.js";

type Handler = (scope: Scope, body: Record<string, unknown>, request: HttpRequest) => Promise<object>;

export const HANDLERS = {
  names: (scope, _, { params, query }) => listNames(scope, params.level as NameLevel, new URLSearchParams(query)),
  page: readPage,
  count: countResults,
  scan,
  weigh: weighDraft,
  indexYaml: (scope, _, { params }) => indexYaml(scope, params.project!),
  indexSize: (scope, _, { params }) => indexSize(scope, params.project!, params.id!),
} satisfies Record<string, Handler>;
