// The Datastore interface over the network: gRPC to a Kindred server, an emulator or Google Cloud.
import type { OutgoingHttpHeaders } from "node:http2";
import { clearTimeout, setTimeout } from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import {
  type Datastore,
  DATASTORE_METHODS,
  type DatastoreMethod,
  MAX_REQUEST_BYTES,
  rpcName,
} from "../protocol/datastore.js";
import { encodeTimeout, frameArray } from "../protocol/grpc-framing.js";
import { requestTooLarge, SetupError, StatusError, UnsentError } from "../protocol/status.js";
import type { Exchange } from "./connection.js";
import { type Endpoint, findEndpoint } from "./endpoint.js";
import { addRequestMetadata } from "./metadata.js";
import type { ClientOptions } from "./options.js";
import { Pool } from "./pool.js";
import { backoffMs, mayRetry } from "./retry.js";

export type { ClientOptions, Credentials } from "./options.js";

export type Client = Datastore & {
  /** Refuses new calls, lets those in flight finish, and then disconnects. May be called again. */
  close(): Promise<void>;
  /** Posts JSON to one of Kindred's own paths, once, and gives the HTTP status. Absent when signed in to Google Cloud. */
  post?(path: string, json: string): Promise<number>;
};

const MAX_TIMEOUT_SECONDS = 86_400;

/** Throws a `SetupError` if the options are wrong. The first call makes the connection. */
export function connect(options: ClientOptions): Client {
  const { timeoutSeconds = 60 } = options;
  if (!(timeoutSeconds > 0 && timeoutSeconds <= MAX_TIMEOUT_SECONDS)) {
    throw new SetupError(`timeoutSeconds must be above 0 and at most ${MAX_TIMEOUT_SECONDS}, not ${timeoutSeconds}.`);
  }
  const endpoint = findEndpoint(options);
  const channel = new Channel(endpoint, timeoutSeconds * 1000);
  const client = { close: () => channel.close() } as Client;
  const { headers } = endpoint;
  if (typeof headers !== "function") {
    client.post = (path, json) => channel.post({ ...headers, ":path": path, "content-type": "application/json" }, json);
  }
  for (const method of DATASTORE_METHODS) {
    const path = `/google.datastore.v1.Datastore/${rpcName(method)}`;
    client[method] = (request, call) => channel.call(method, path, request, call);
  }
  return client;
}

/** What the attempts at one call share with the caller who waits for them. */
interface Progress {
  readonly deadline: number;
  abandoned: boolean;
  /** The latest attempt that may have reached the server. */
  exchange: Exchange | undefined;
}

class Channel {
  readonly #pool: Pool;
  #calls = 0;
  #closed: Promise<void> | undefined;
  #onIdle: (() => void) | undefined;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly timeoutMs: number,
  ) {
    // A dead connection is noticed within three such periods, which leaves a read time for another try.
    this.#pool = new Pool(endpoint, Math.min(timeoutMs / 6, 10_000));
  }

  async call(method: DatastoreMethod, path: string, request: Uint8Array, call: Call): Promise<Bytes> {
    if (request.length > MAX_REQUEST_BYTES) throw requestTooLarge();
    const limitMs = call.deadline === Infinity ? this.timeoutMs : MAX_TIMEOUT_SECONDS * 1000;
    const deadline = Math.min(call.deadline, performance.now() + limitMs);
    const progress: Progress = { deadline, abandoned: false, exchange: undefined };
    let timer: NodeJS.Timeout | undefined;
    this.#enter();
    try {
      call.throwIfAbandoned();
      return await call.waitFor(
        new Promise<Bytes>((resolve, reject) => {
          if (deadline < call.deadline) timer = setTimeout(() => reject(this.#timedOut()), limitMs);
          this.#attempts(method, path, request, call, progress).then(resolve, reject);
        }),
      );
    } catch (error) {
      if (progress.exchange || !(error instanceof StatusError) || error instanceof UnsentError) throw error;
      throw new UnsentError(error.status, error.message);
    } finally {
      clearTimeout(timer);
      progress.abandoned = true;
      progress.exchange?.abandon();
      this.#leave();
    }
  }

  async post(headers: OutgoingHttpHeaders, body: string): Promise<number> {
    this.#enter();
    const expiry = new AbortController();
    const timer = setTimeout(() => expiry.abort(), this.timeoutMs);
    try {
      let connection;
      while (!(connection = this.#pool.take())) await this.#pool.grow();
      return await connection.post(headers, body, expiry.signal);
    } finally {
      clearTimeout(timer);
      this.#leave();
    }
  }

  close(): Promise<void> {
    return (this.#closed ??= new Promise<void>((resolve) => {
      if (this.#calls === 0) resolve();
      else this.#onIdle = resolve;
    }).then(() => this.#pool.destroy()));
  }

  async #attempts(
    method: DatastoreMethod,
    path: string,
    request: Uint8Array,
    call: Call,
    progress: Progress,
  ): Promise<Bytes> {
    const framed = frameArray(request);
    for (let retries = 0; ; retries++) {
      try {
        const given = this.endpoint.headers;
        const headers: OutgoingHttpHeaders = {
          ":method": "POST",
          ":path": path,
          "content-type": "application/grpc",
          te: "trailers",
          ...(typeof given === "function" ? await given() : given),
        };
        if (call.requestMetadata) addRequestMetadata(headers, call.requestMetadata);
        for (;;) {
          const remainingMs = progress.deadline - performance.now();
          if (progress.abandoned || remainingMs <= 0) throw this.#timedOut();
          const connection = this.#pool.take();
          if (connection) {
            headers["grpc-timeout"] = encodeTimeout(remainingMs);
            progress.exchange = connection.send(headers, framed, call);
            return await progress.exchange.reply;
          }
          await this.#pool.grow();
        }
      } catch (error) {
        // Only a call that is safe to repeat gets this far after an attempt that did arrive.
        if (error instanceof UnsentError) progress.exchange = undefined;
        const wait = mayRetry(method, request, error) ? backoffMs(retries, this.#pool.hasConnected) : undefined;
        if (wait === undefined || performance.now() + wait >= progress.deadline) throw error;
        await sleep(wait, undefined, { ref: false });
      }
    }
  }

  #enter(): void {
    if (this.#closed) throw new StatusError("FAILED_PRECONDITION", "The client has been closed.");
    this.#calls++;
  }

  #leave(): void {
    if (--this.#calls === 0) this.#onIdle?.();
  }

  #timedOut(): StatusError {
    return new StatusError("DEADLINE_EXCEEDED", `${this.endpoint.url.origin} did not answer before the deadline.`);
  }
}
