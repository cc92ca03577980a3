// Hears of each `fetch` from Node's diagnostics channels. Nothing is patched, and no request is changed.
import { subscribe } from "node:diagnostics_channel";
import type { AppFetch } from "../record.js";
import { routeOf } from "../scrub.js";
import { now } from "../time.js";

const PAGING = /[?&][^=&]*(?:cursor|page|after|next|offset|continuation|marker)[^=&]*=/i;

/** Its `ms` and `status` are filled in as the response arrives. */
export type LiveFetch = Omit<AppFetch, "site" | "ms" | "status"> & { ms: number | undefined; status?: number };

interface Message {
  readonly request: { readonly method: string; readonly origin?: string | URL; readonly path: string };
  readonly response?: { readonly statusCode: number };
}

export interface FetchListener {
  onFetch(fetch: LiveFetch): void;
}

const underWay = new WeakMap<object, LiveFetch>();

/** `listeners` is asked in the context of each fetch's caller. Subscribes for the life of the process. */
export function hearFetches(listeners: () => readonly FetchListener[]): void {
  subscribe("undici:request:create", (message) => {
    const interested = listeners();
    if (interested.length === 0) return;
    const { request } = message as Message;
    const { method: verb, origin = "", path } = request;
    const url = String(origin).replace(/\/$/, "") + routeOf(path);
    const fetch = { verb, url, paged: PAGING.test(path), start: now(), ms: undefined };
    underWay.set(request, fetch);
    for (const listener of interested) listener.onFetch(fetch);
  });
  for (const event of ["headers", "trailers", "error"]) {
    subscribe(`undici:request:${event}`, (message) => {
      const { request, response } = message as Message;
      const fetch = underWay.get(request);
      if (!fetch) return;
      fetch.ms = Math.max(now() - fetch.start, 0);
      if (response) fetch.status = response.statusCode;
    });
  }
}
