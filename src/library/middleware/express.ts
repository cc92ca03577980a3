import type { IncomingMessage, ServerResponse } from "node:http";
import { unescape } from "node:querystring";
import { routeOf } from "../../trace/scrub.js";
import { runNodeRequest } from "./http.js";
import { checkDatabase, NO_ROUTE, type MiddlewareOptions, type Runner } from "./request.js";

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
    const patternOf = followRouting(request);
    const route = (): string | undefined => patternOf() ?? (response.statusCode === 404 ? NO_ROUTE : undefined);
    const url = request.originalUrl ?? request.url ?? "";
    runNodeRequest(db, options, [request, response], { url, route }, () => next()).catch(next);
  };
}

/**
 * Gives the whole pattern of the request's route, once it has one. Express does not keep that: `baseUrl` has the values
 * of a mount point's parameters, and is lost on the way to an error handler. But each layer that matches sets `params`.
 */
function followRouting(request: ExpressRequest): () => string | undefined {
  // Left out of the interface, where it would keep Express from inferring the parameters of a route.
  let { params } = request as { params?: object };
  let matched: ExpressRequest["route"];
  let pattern: string | undefined;
  const names = new Map<unknown, string>();

  function set(value: object | undefined): void {
    params = value;
    const { route, baseUrl = "" } = request;
    if (route === matched) {
      for (const [name, text] of Object.entries(value ?? {})) names.set(text, `:${name}`);
      return;
    }
    const base = routeOf(baseUrl.replace(/[^/]+/g, (segment) => names.get(unescape(segment)) ?? segment));
    matched = route;
    pattern = base + (base && route?.path === "/" ? "" : String(route?.path));
  }
  Object.defineProperty(request, "params", { configurable: true, enumerable: true, get: () => params, set });
  // The middleware may itself be a handler of the route.
  set(params);
  return () => pattern;
}
