import { TRACEPARENT_HEADER } from "../../trace/headers.js";
import { checkDatabase, NO_ROUTE, runRequest, type MiddlewareOptions, type Runner } from "./request.js";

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
