import type { Overview, RequestList, RequestTrace } from "../../src/trace/report.js";
import { get, path, refresh, send } from "../lib/http.js";

export const fetchOverview = (signal: AbortSignal): Promise<Overview> => get("kindred/traces", signal);

export const fetchRequests = (filters: URLSearchParams, signal: AbortSignal): Promise<RequestList> =>
  get(`kindred/traces/requests?${filters}`, signal);

export const fetchTrace = (id: string, signal: AbortSignal): Promise<RequestTrace> =>
  get(path`kindred/traces/${id}`, signal);

export async function clearTraces(): Promise<void> {
  await send("DELETE", "kindred/traces");
  refresh();
}
