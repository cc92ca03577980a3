import { AsyncResource } from "node:async_hooks";
import type { IncomingMessage, ServerResponse } from "node:http";
import { StatusError } from "../../protocol/status.js";
import type { Exchange } from "../../trace/app/served.js";
import { TRACEPARENT_HEADER } from "../../trace/headers.js";
import { checkDatabase, runRequest, type MiddlewareOptions, type Runner } from "./request.js";

/** The run lasts until the response is over, and what `start` gives has settled. */
export function runNodeRequest<Request extends IncomingMessage>(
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
      const cause = error instanceof StatusError ? error.message : "The request has no namespace.";
      response.writeHead(400, { "content-type": "text/plain; charset=utf-8" }).end(`${cause}\n`);
    }
  };
}
