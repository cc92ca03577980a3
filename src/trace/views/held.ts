import type { Call } from "../../protocol/call.js";
import type { Archive } from "../archive.js";
import type { Fingerprint } from "../record.js";
import { RecordedRequest } from "../request.js";
import { RequestView } from "./request.js";

/** All that the archive holds, the newest first. Loose calls are grouped by their transactions. */
export function heldRequests(archive: Archive): RecordedRequest[] {
  const { requests } = archive;
  const transactions = new Map<Fingerprint | undefined, RecordedRequest>();
  for (const call of archive.looseCalls) {
    let request = transactions.get(call.transaction);
    if (!request) {
      requests.push(
        (request = new RecordedRequest(call.serial, call.transaction ? "transaction" : "call", call.start)),
      );
      if (call.transaction) transactions.set(call.transaction, request);
    }
    request.add(call);
  }
  return requests.sort((a, b) => b.serial - a.serial);
}

/** It names the archive too, so that a link from an earlier run finds nothing rather than something else. */
export function idOf({ since }: Archive, { serial }: RecordedRequest): string {
  return `${since.toString(36)}-${serial}`;
}

/** Analyses each in turn, and lets other calls run meanwhile. */
export async function* viewsOf(archive: Archive, requests: RecordedRequest[], call: Call): AsyncIterable<RequestView> {
  for (const request of requests) {
    if (call.isPauseDue()) await call.pause();
    yield new RequestView(idOf(archive, request), request, archive.usage);
  }
}
