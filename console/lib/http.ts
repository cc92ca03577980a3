// Requests to the server that served the page.
import { Store } from "./store.js";

const TOKEN_ITEM = "kindred-token";

/** Set while the server wants a token that the page does not have. */
export const tokenTrouble = new Store<"missing" | "refused" | undefined>(undefined);

/** Changes with every write, so that all that is on show is read again. */
export const revision = new Store(0);
export const refresh = (): void => revision.set(revision.value + 1);

export class ApiError extends Error {
  /** @param status The name of a gRPC code. */
  constructor(
    readonly status: string,
    message: string,
  ) {
    super(message);
  }
}

export const hasToken = (): boolean => sessionStorage.getItem(TOKEN_ITEM) !== null;

/** The token is kept for this tab alone, and is sent in a header alone. */
export function setToken(token: string | undefined): void {
  if (token === undefined) sessionStorage.removeItem(TOKEN_ITEM);
  else sessionStorage.setItem(TOKEN_ITEM, token);
}

/** `path` is relative to the server's root. Rejects with an `ApiError`, unless `signal` aborts it. */
export async function send<Reply>(method: string, path: string, body?: object, signal?: AbortSignal): Promise<Reply> {
  const token = sessionStorage.getItem(TOKEN_ITEM);
  const response = await fetch(`../${path}`, {
    method,
    signal,
    cache: "no-store",
    body: body && JSON.stringify(body),
    headers: {
      // Keeps the console's own calls out of the index file and the traces.
      "kindred-browse": "1",
      ...(body && { "content-type": "application/json" }),
      ...(token !== null && { authorization: `Bearer ${token}` }),
    },
  }).catch((error: unknown) => {
    throw signal?.aborted ? error : new ApiError("UNAVAILABLE", "The server does not answer. Is it still running?");
  });
  if (response.ok) return (await response.json()) as Reply;

  if (response.status === 401) tokenTrouble.set(token === null ? "missing" : "refused");
  const reply = (await response.json().catch(() => ({}))) as { error?: { status: string; message: string } };
  throw new ApiError(
    reply.error?.status ?? "UNKNOWN",
    reply.error?.message ?? `The server answered ${response.status}.`,
  );
}

export const get = <Reply>(path: string, signal?: AbortSignal): Promise<Reply> => send("GET", path, undefined, signal);

export const post = <Reply>(path: string, body: object = {}, signal?: AbortSignal): Promise<Reply> =>
  send("POST", path, body, signal);

/** A tagged template for paths, which percent-encodes what is put into it. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
