import type { Call } from "../../protocol/call.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import type { Archive } from "../archive.js";
import { CountsByCall } from "../counts.js";
import { NO_PATH } from "../path-sums.js";
import type { RequestList, RequestSummary, RequestTrace } from "../report.js";
import { heldRequests, idOf, viewsOf } from "./held.js";
import { RequestView } from "./request.js";

const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 1000;

export async function listRequests(archive: Archive, query: URLSearchParams, call: Call): Promise<RequestList> {
  const [path, name, before] = [query.get("path"), query.get("call"), query.get("before")];
  const limit = Number(query.get("limit") ?? DEFAULT_LIMIT);
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LIMIT) {
    throw invalidArgument(`limit must be a whole number from 1 to ${MAX_LIMIT}.`);
  }
  const below = before ? Number(/^\w+-(\d+)$/.exec(before)?.[1]) : Infinity;
  if (Number.isNaN(below)) throw invalidArgument("before must be the id of a request.");
  const matching = heldRequests(archive).filter(
    (request) =>
      request.serial < below &&
      (!path || (request.path ?? NO_PATH) === path) &&
      (!name || request.countInto(new CountsByCall()).has(name)),
  );

  const requests: RequestSummary[] = [];
  for await (const view of viewsOf(archive, matching, call)) {
    if (query.get("advised") === "true" && view.advice.length === 0) continue;
    if (requests.length === limit) return { requests, next: requests.at(-1)!.id };
    requests.push(view.summary());
  }
  return { requests };
}

/** For a trace id, the newest request that has it. */
export async function findRequest(archive: Archive, id: string): Promise<RequestTrace> {
  const request = heldRequests(archive).find((request) => idOf(archive, request) === id || request.traceId === id);
  if (!request)
    throw new StatusError("NOT_FOUND", "No such request is held. Only the newest are, and none after a restart.");
  const view = new RequestView(idOf(archive, request), request, archive.usage);
  const trace = view.trace();
  if (!request.calls.some(({ values }) => values)) return trace;
  const { valuesOf } = await import("./values.js");
  const timeline = view.events.map((event, i) => ({
    ...trace.timeline[i]!,
    values: "call" in event ? valuesOf(event.call) : undefined,
  }));
  return { ...trace, timeline };
}
