// One request that the application serves, whatever the framework.
import { observe } from "../../models/scope.js";
import { PATH_HEADER, readTraceparent, REQUEST_HEADER, TRACEPARENT_HEADER } from "../headers.js";
import { routeOf } from "../scrub.js";
import { addHeaders, randomHex } from "./headers.js";
import type { Reporter } from "./reporter.js";
import { loadSpans, type Spans } from "./spans.js";
import { Watch, type Purpose } from "./watch.js";

/** What a process spends each second on the details that cost time. Under more load, some requests go without them. */
const PER_SECOND = { sites: 500, entities: 2000 };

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

let left = { ...PER_SECOND };
let renewal = 0;

const affords: Purpose["affords"] = (what, count) => {
  if (performance.now() > renewal) [left, renewal] = [{ ...PER_SECOND }, performance.now() + 1000];
  if (left[what] < count) return false;
  left[what] -= count;
  return true;
};

/** Runs `work`, which lasts as long as the request, and traces it. */
export function serve<T>(reporter: Reporter | undefined, exchange: Exchange, work: () => Promise<T>): Promise<T> {
  return (
    loadSpans()?.then((spans) => trace(reporter, spans, exchange, work)) ?? trace(reporter, undefined, exchange, work)
  );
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
  const request = randomHex(16);
  const isHeard = reporter?.isListening ?? false;
  const pathOf = (route = routeOf(exchange.url)): string => `${exchange.verb} ${route}`;

  const watch = new Watch({
    affords: (what, count) => isHeard && affords(what, count),
    prepare(call, takesOwnHeaders) {
      // A span may have given it one already.
      const traceparent = `00-${traceId}-${randomHex(16)}-0${Number(parent?.sampled ?? false)}`;
      if (!call.requestMetadata?.[TRACEPARENT_HEADER]) addHeaders(call, { [TRACEPARENT_HEADER]: traceparent });
      if (!takesOwnHeaders) return;
      // The report brings the path too, but a busy server may have let go of the calls by then.
      const path = pathOf(exchange.route());
      addHeaders(call, {
        [REQUEST_HEADER]: request,
        [PATH_HEADER]: /^[ -~]{0,399}[!-~]$/.test(path) ? path : undefined,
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
