// Middleware that runs each request of a web application in `db.run`, and traces it.
import { AsyncResource } from "node:async_hooks";
import type { IncomingMessage, ServerResponse } from "node:http";
import { misuse } from "../models/errors.js";
import { run, type RunOptions } from "../models/session/run-session.js";
import { library } from "../trace/app/opened.js";
import { Reporter, type Deliver } from "../trace/app/reporter.js";
import { serve, type Exchange } from "../trace/app/served.js";
import { withSpans } from "../trace/app/spans.js";
import { TRACEPARENT_HEADER } from "../trace/headers.js";
import { routeOf } from "../trace/scrub.js";
import type { Backend } from "./backend.js";

export { measure, type Measurement } from "../trace/app/measure.js";
export type { Advice, Cost, Operations, RequestTrace, Step } from "../trace/report.js";

const NO_ROUTE = "(no route)";
/** How a server that is not Kindred, or that does not know us, answers a report. */
const UNWELCOME = [401, 403, 404, 405, 415, 501];

interface Runner {
  readonly run: <T>(work: () => T, options?: RunOptions) => Promise<Awaited<T>>;
}

export interface MiddlewareOptions<Request> {
  /** The namespace for a request, such as its tenant's. By default the database's own. */
  readonly namespace?: (request: Request) => string | undefined;
  /** The pattern under which a request is totalled, such as `/users/:name`. By default the framework's. */
  readonly route?: (request: Request) => string | undefined;
}

/** By each database's `run`, which the copies of a database share. */
const reporters = new WeakMap<Runner["run"], Reporter | undefined>();

/** A database's `run`, and what has to happen before its backend closes. */
export function tracingOn(backend: Backend): Runner & { close(): Promise<void> } {
  library.hasOpened = true;
  const deliver = deliveryTo(backend);
  const reporter = deliver && new Reporter(deliver);
  const tracedRun: Runner["run"] = (work, options) => withSpans(() => run(backend.connection, work, options));
  reporters.set(tracedRun, reporter);
  return { run: tracedRun, close: async () => reporter?.close() };
}

/** Nothing for Google, and for an embedded database that records nothing. */
function deliveryTo({ instance, client }: Backend): Deliver | undefined {
  if (client?.post) {
    return async (requests) => !UNWELCOME.includes(await client.post!("/kindred/traces", JSON.stringify({ requests })));
  }
  if (!instance?.recorder.isOn) return undefined;
  return async (reports) => {
    (await import("../trace/intake.js")).takeReports(instance.recorder, reports);
    return true;
  };
}

async function runRequest<Request>(
  db: Runner,
  { namespace, route }: MiddlewareOptions<Request>,
  request: Request,
  exchange: Exchange,
  work: () => Promise<void>,
): Promise<void> {
  const routeOrDefault = (): string | undefined => {
    try {
      return route?.(request) ?? exchange.route();
    } catch {
      // A name for the traces is not worth a failed request.
      return exchange.route();
    }
  };
  const options = { namespace: namespace?.(request) };
  await serve(reporters.get(db.run), { ...exchange, route: routeOrDefault }, () => db.run(work, options));
}

function checkDatabase(db: Runner): void {
  if (typeof db?.run !== "function") throw misuse("The middleware takes the database that `await open()` gave.");
}

/** The run lasts until the response is over, and what `start` gives has settled. */
function runNodeRequest<Request extends IncomingMessage>(
  db: Runner,
  options: MiddlewareOptions<Request>,
  [request, response]: readonly [Request, ServerResponse],
  { url, route }: Pick<Exchange, "url" | "route">,
  start: () => unknown,
): Promise<void> {
  const { method: verb = "", headers } = request;
  const status = (): number | undefined => (response.headersSent ? response.statusCode : undefined);
  const closed = response.destroyed || new Promise((resolve) => response.once("close", resolve));
  return runRequest(
    db,
    options,
    request,
    { verb, url, traceparent: headers[TRACEPARENT_HEADER], route, status },
    async () => {
      // Its "data" and "end" come from the socket, which is older than the run, and their listeners would be outside it.
      const [run, emit] = [new AsyncResource("KindredRequest"), request.emit.bind(request)];
      request.emit = (...args: Parameters<typeof emit>) => run.runInAsyncScope(emit, undefined, ...args);
      await start();
      await closed;
    },
  );
}

/** Wraps a handler for `http.createServer`. A request whose namespace is refused is answered with 400. */
export function httpMiddleware<Request extends IncomingMessage, Response extends ServerResponse>(
  db: Runner,
  handler: (request: Request, response: Response) => unknown,
  options: MiddlewareOptions<Request> = {},
): (request: Request, response: Response) => Promise<void> {
  checkDatabase(db);
  return async (request, response) => {
    let hasStarted = false;
    try {
      await runNodeRequest(db, options, [request, response], { url: request.url ?? "", route: () => undefined }, () => {
        hasStarted = true;
        return handler(request, response);
      });
    } catch (error) {
      if (hasStarted) throw error;
      response.writeHead(400, { "content-type": "text/plain" }).end("Bad Request\n");
    }
  };
}

interface ExpressRequest extends IncomingMessage {
  readonly originalUrl?: string;
  readonly baseUrl?: string;
  readonly route?: { readonly path?: unknown };
}

/** For `app.use`, before the routes. */
export function expressMiddleware<Request extends ExpressRequest = ExpressRequest>(
  db: Runner,
  options: MiddlewareOptions<Request> = {},
): (request: Request, response: ServerResponse, next: (error?: unknown) => void) => void {
  checkDatabase(db);
  return (request, response, next) => {
    // On its way to an error handler, a request keeps its route but loses the router's mount point.
    let known: { readonly route: unknown; readonly pattern: string } | undefined;
    function route(): string | undefined {
      const { route, baseUrl = "" } = request;
      if (!route) return response.statusCode === 404 ? NO_ROUTE : undefined;
      if (known?.route !== route)
        known = { route, pattern: routeOf(baseUrl) + (baseUrl && route.path === "/" ? "" : String(route.path)) };
      return known.pattern;
    }
    const url = request.originalUrl ?? request.url ?? "";
    runNodeRequest(db, options, [request, response], { url, route }, () => next()).catch(next);
  };
}

interface HonoContext {
  readonly req: {
    readonly method: string;
    readonly path: string;
    readonly routePath: string;
    header(name: string): string | undefined;
  };
  readonly res: { readonly status: number };
  readonly finalized: boolean;
}

/** For `app.use`, before the routes. */
export function honoMiddleware<Context extends HonoContext = HonoContext>(
  db: Runner,
  options: MiddlewareOptions<Context> = {},
): (context: Context, next: () => Promise<void>) => Promise<void> {
  checkDatabase(db);
  return (context, next) => {
    const { req } = context;
    const own = req.routePath;
    const status = (): number | undefined => (context.finalized ? context.res.status : undefined);
    const route = (): string | undefined =>
      req.routePath !== own ? req.routePath : status() === 404 ? NO_ROUTE : undefined;
    const exchange = { verb: req.method, url: req.path, traceparent: req.header(TRACEPARENT_HEADER), route, status };
    return runRequest(db, options, context, exchange, next);
  };
}
