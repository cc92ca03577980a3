// OpenTelemetry spans, for applications that have registered an SDK. The others never load its API.
import type { Attributes, Context } from "@opentelemetry/api";
import { currentObservers, observe, type Observer } from "../../models/scope.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import { rpcName, type DatastoreMethod } from "../../protocol/datastore.js";
import { StatusError } from "../../protocol/status.js";
import { TRACEPARENT_HEADER, type SpanIds } from "../headers.js";
import type { RecordedCall } from "../record.js";
import { summaryOf } from "../views/summary.js";
import { addHeaders, askForEcho, echoOf, takesOwnHeaders } from "./headers.js";

type Api = typeof import("@opentelemetry/api");

/** Where every copy of the API keeps what has been registered. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1");
const SCOPE = "kindred-datastore";

/** Stands for the HTTP method where the request is an attempt at a task. */
export const TASK_VERB = "TASK";

let loading: Promise<Spans | undefined> | undefined;

/** Nothing, at once, unless an SDK is present. */
export function loadSpans(): Promise<Spans | undefined> | undefined {
  if (!(globalThis as { [REGISTRY]?: { trace?: unknown } })[REGISTRY]?.trace) return undefined;
  // The SDK may be a dependency's own, with an API that is out of this package's reach.
  return (loading ??= import("@opentelemetry/api").then(
    (api) => new Spans(api),
    () => undefined,
  ));
}

/** Runs `work` so that each of its calls to Datastore is a span, if an SDK is present. */
export function withSpans<T>(work: () => Promise<T>): Promise<T> {
  return (
    loadSpans()?.then((spans) => (spans && !currentObservers().includes(spans) ? observe(spans, work) : work())) ??
    work()
  );
}

interface Origin {
  readonly context: Context;
  readonly takesOwnHeaders: boolean;
}

/** The span of one request that the application serves. */
export interface RequestSpan {
  readonly traceId: string;
  run<T>(work: () => T): T;
  end(path: string, route: string | undefined, status: number | undefined): void;
}

export class Spans implements Observer {
  constructor(private readonly api: Api) {}

  site(): Origin {
    return { context: this.api.context.active(), takesOwnHeaders: takesOwnHeaders() };
  }

  async call(
    method: DatastoreMethod,
    _: Uint8Array,
    call: Call,
    sites: readonly unknown[],
    send: () => Promise<Bytes>,
  ): Promise<Bytes> {
    const { trace, SpanKind, SpanStatusCode } = this.api;
    const { context, takesOwnHeaders } = sites[0] as Origin;
    const name = rpcName(method);
    const attributes = { "db.system.name": "gcp.datastore", "db.operation.name": name };
    const span = trace.getTracer(SCOPE).startSpan(name, { kind: SpanKind.CLIENT, attributes }, context);
    const { traceId, spanId, traceFlags } = span.spanContext();
    if (trace.isSpanContextValid(span.spanContext())) {
      addHeaders(call, { [TRACEPARENT_HEADER]: `00-${traceId}-${spanId}-0${traceFlags & 1}` });
    }
    if (takesOwnHeaders && span.isRecording()) askForEcho(call);
    try {
      return await send();
    } catch (error) {
      // The status alone, since the message may quote a value.
      const status = error instanceof StatusError ? error.status : "_OTHER";
      span.setAttribute("error.type", status).setStatus({ code: SpanStatusCode.ERROR, message: status });
      throw error;
    } finally {
      const record = span.isRecording() ? echoOf(call)?.call : undefined;
      if (record) span.setAttributes(attributesOf(record)).updateName([name, ...record.kinds.slice(0, 1)].join(" "));
      span.end();
    }
  }

  cacheHit(): void {}

  /** Joins the active span, as an HTTP instrumentation leaves it. If there is none, it begins one. */
  beginRequest(verb: string, parent: SpanIds | undefined): RequestSpan {
    const { context, trace, SpanKind, SpanStatusCode } = this.api;
    const active = trace.getActiveSpan()?.spanContext();
    if (active) return { traceId: active.traceId, run: (work) => work(), end() {} };

    const remote = parent && { ...parent, traceFlags: Number(parent.sampled), isRemote: true };
    const outer = remote ? trace.setSpanContext(context.active(), remote) : context.active();
    const isHttp = verb !== TASK_VERB;
    const span = trace.getTracer(SCOPE).startSpan(verb, { kind: isHttp ? SpanKind.SERVER : SpanKind.CONSUMER }, outer);
    return {
      traceId: span.spanContext().traceId,
      run: (work) => context.with(trace.setSpan(outer, span), work),
      end(path, route, status) {
        if (isHttp)
          span.setAttributes({ "http.request.method": verb, "http.route": route, "http.response.status_code": status });
        if (route !== undefined) span.updateName(path);
        if (status === undefined || status >= 500) span.setStatus({ code: SpanStatusCode.ERROR });
        span.end();
      },
    };
  }
}

function attributesOf(record: RecordedCall): Attributes {
  const { place, kinds, query, bill } = record;
  const attributes: Attributes = {
    "db.namespace": place && [place.project, place.database, place.namespace].filter(Boolean).join("|"),
    "db.collection.name": kinds.length === 1 ? kinds[0] : undefined,
    "db.query.text": query && summaryOf(record),
    "db.response.returned_rows": query?.rows?.returned ?? record.found,
  };
  for (const table of bill ? (["classic", "current"] as const) : []) {
    for (const [name, count] of Object.entries(bill![table])) attributes[`kindred.${table}.${name}`] = count;
  }
  return attributes;
}
