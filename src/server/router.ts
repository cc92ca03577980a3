// What the port serves, as tables. The transports know these types and no particular service.
//
// A table holds only names and paths, so it costs nothing at start-up. A service whose code is large
// imports it inside its handlers.
import type { IncomingHttpHeaders } from "node:http2";
import type { Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import type { Audience } from "./access.js";

/** Takes an encoded request message and gives the encoded reply. A refusal is a `StatusError`. */
export type Unary = (request: Uint8Array, call: Call) => Promise<Bytes>;

/** A gRPC method, with one reply or a stream of them. */
export type Method = { readonly audience: Audience } & (
  { readonly unary: Unary } | { readonly stream: (request: Uint8Array, call: Call) => AsyncIterable<Bytes> }
);

export interface HttpRequest {
  readonly headers: IncomingHttpHeaders;
  /** The named groups of the route's path, percent-decoded. */
  readonly params: Readonly<Record<string, string>>;
  /** What follows the `?`. */
  readonly query: string;
  /** Whole and decompressed. */
  readonly body: Buffer;
  readonly call: Call;
  /** Set for a limited token. A route with a `unary` awaits it before it runs that on the message. */
  readonly permit?: (message: Uint8Array) => Promise<void>;
}

export interface HttpReply {
  readonly status: number;
  readonly contentType: string;
  /** Parts are sent at the reader's pace. They are left unfinished if the reader goes, or unread if it has gone. */
  readonly body: Bytes | AsyncIterable<Bytes>;
  readonly headers?: Readonly<Record<string, string>>;
}

/** An HTTP endpoint. `restRoute` makes one from a gRPC method. */
export interface Route {
  /** A route for GET serves HEAD too. */
  readonly verb: string;
  /** Anchored at both ends, and matched before percent-decoding. */
  readonly path: RegExp;
  readonly audience: Audience;
  /** It is answered however many calls are in flight. So are the gRPC methods for `anyone`. */
  readonly isProbe?: boolean;
  /** The gRPC method that it stands for, if any. */
  readonly unary?: Unary;
  readonly handle: (request: HttpRequest) => HttpReply | Promise<HttpReply>;
}

export interface Service {
  /** The service's full name, and its methods by theirs. */
  readonly grpc?: { readonly name: string; readonly methods: Readonly<Record<string, Method>> };
  readonly routes?: readonly Route[];
}

/** Stands in the metrics for every path that is not served. */
const UNKNOWN_NAME = "unknown";

/**
 * Metrics and permissions go by names. A gRPC method's is as `Datastore/Lookup`, and its routes share it. Any other
 * route's is as `GET /kindred/traces/{id}`.
 */
export class Router {
  readonly #methods = new Map<string, Method>();
  readonly #routes: readonly Route[];
  readonly #names = new Map<Method | Route | Unary, string>();

  constructor(services: readonly Service[]) {
    this.#routes = services.flatMap(({ routes = [] }) => routes);
    for (const { name: service, methods } of services.flatMap(({ grpc }) => grpc ?? [])) {
      for (const [name, method] of Object.entries(methods)) {
        const shortName = `${service.slice(service.lastIndexOf(".") + 1)}/${name}`;
        this.#methods.set(`/${service}/${name}`, method);
        this.#names.set(method, shortName);
        if ("unary" in method) this.#names.set(method.unary, shortName);
      }
    }
  }

  /** All that is served. */
  get entries(): (Method | Route)[] {
    return [...this.#methods.values(), ...this.#routes];
  }

  nameOf(entry: Method | Route | undefined): string {
    if (!entry) return UNKNOWN_NAME;
    let name = this.#names.get(entry);
    if (name === undefined) {
      const { verb, path, unary } = entry as Route;
      const pattern = path.source.slice(1, -1).replace(/\(\?<(\w+)>[^)]*\)/g, "{$1}");
      name = (unary && this.#names.get(unary)) ?? `${verb} ${pattern.replaceAll("\\", "")}`;
      this.#names.set(entry, name);
    }
    return name;
  }

  method(path: string): Method | undefined {
    return this.#methods.get(path);
  }

  /** The first route that matches. */
  route(verb: string, path: string): Route | undefined {
    if (verb === "HEAD") verb = "GET";
    return this.#routes.find((route) => route.verb === verb && route.path.test(path));
  }
}
