// One request that the application serves, whatever the framework.
import { observe } from "../../models/scope.js";
import { headerOf, PATH_HEADER, readTraceparent, REQUEST_HEADER, TRACEPARENT_HEADER } from "../headers.js";
import { routeOf } from "../scrub.js";
import { Allowance } from "./allowance.js";
import { addHeaders, randomHex } from "./headers.js";
import type { Reporter } from "./reporter.js";
import { loadSpans, TASK_VERB, type Spans } from "./spans.js";
import { Watch } from "./watch.js";

const SENDABLE = /^[ -~]{0,399}[!-~]$/;

export interface Exchange {
  readonly verb: string;
  /** The path that was asked for. */
  readonly url: string;
  readonly traceparent: unknown;
  /** The pattern of the route, once it is known. */
  route(): string | undefined;
  /** Of the response, if there is one. */
  status(): number | undefined;
}

/** Details that cost time. Under load, some requests go without them. */
const allowances = { sites: new Allowance(100), entities: new Allowance(500) };

/** Runs `work`, which lasts as long as the request, and traces it. */
export function serve<T>(reporter: Reporter | undefined, exchange: Exchange, work: () => Promise<T>): Promise<T> {
  return (
    loadSpans()?.then((spans) => trace(reporter, spans, exchange, work)) ?? trace(reporter, undefined, exchange, work)
  );
}

/** Traces one attempt of a task's handler as a request, with the status that an HTTP target would give. */
export function serveTask<T>(reporter: Reporter | undefined, handler: string, work: () => Promise<T>): Promise<T> {
  let status = 500;
  const exchange = {
    verb: TASK_VERB,
    url: handler,
    traceparent: undefined,
    route: () => handler,
    status: () => status,
  };
  return serve(reporter, exchange, async () => {
    const result = await work();
    status = 200;
    return result;
  });
}

async function trace<T>(
  reporter: Reporter | undefined,
  spans: Spans | undefined,
  exchange: Exchange,
  work: () => Promise<T>,
): Promise<T> {
  const parent = readTraceparent(exchange.traceparent);
  const span = spans?.beginRequest(exchange.verb, parent);
  const traceId = span?.traceId ?? parent?.traceId ?? randomHex(32);
  const flags = parent?.sampled ? "01" : "00";
  const request = randomHex(16);
  const isHeard = reporter?.isListening ?? false;
  const pathOf = (route = routeOf(exchange.url)): string => `${exchange.verb} ${route}`;

  const watch = new Watch({
    affords: (what, count) => isHeard && allowances[what].take(count),
    prepare(call, takesOwnHeaders) {
      // The report brings the path too, but a busy server may have let go of the calls by then.
      const path = pathOf(exchange.route());
      addHeaders(call, {
        // A span may have given it one already.
        [TRACEPARENT_HEADER]: headerOf(call, TRACEPARENT_HEADER) ?? `00-${traceId}-${randomHex(16)}-${flags}`,
        [REQUEST_HEADER]: takesOwnHeaders ? request : undefined,
        [PATH_HEADER]: takesOwnHeaders && SENDABLE.test(path) ? path : undefined,
      });
    },
    settle: (call) => readTraceparent(call.requestMetadata?.[TRACEPARENT_HEADER])?.spanId,
  });
  try {
    return await observe(watch, span ? () => span.run(work) : work);
  } finally {
    const finish = watch.end();
    const [route, status] = [exchange.route(), exchange.status()];
    const path = pathOf(route);
    span?.end(path, route, status);
    reporter?.add(() => ({ request, traceId, path, status, ...finish() }));
  }
}
