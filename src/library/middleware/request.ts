// What the middleware of every framework does: it runs a request in `db.run`, and traces it.
import { misuse } from "../../models/errors.js";
import type { RunOptions } from "../../models/session/run-session.js";
import type { Reporter } from "../../trace/app/reporter.js";
import { serve, type Exchange } from "../../trace/app/served.js";

export const NO_ROUTE = "(no route)";

export interface Runner {
  readonly run: <T>(work: () => T, options?: RunOptions) => Promise<Awaited<T>>;
}

export interface MiddlewareOptions<Request> {
  /** The namespace for a request, such as its tenant's. By default the database's own. */
  readonly namespace?: (request: Request) => string | undefined;
  /** The pattern under which a request is totalled, such as `/users/:name`. By default the framework's. */
  readonly route?: (request: Request) => string | undefined;
}

/** By each database's `run`, which the copies of a database share. */
export const reporters = new WeakMap<Runner["run"], Reporter | undefined>();

export async function runRequest<Request>(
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

export function checkDatabase(db: Runner): void {
  if (typeof db?.run !== "function") throw misuse("The middleware takes the database that `await open()` gave.");
}
