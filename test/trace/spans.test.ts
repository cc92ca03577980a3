import { context, propagation, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { expect, onTestFinished, test } from "vitest";
import { httpMiddleware, measure, model, p } from "../../src/library/index.js";
import { listen, newTraceId, openAt, PLACES, traceparent } from "./support.js";

const User = model("User", { id: "name" }, { city: p.string().indexed() });

function registerSdk() {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  onTestFinished(() => [trace, context, propagation].forEach((api) => api.disable()));
  return () => exporter.getFinishedSpans();
}

test.each(PLACES)("each call %s is a span under the active one, and a step of its trace", async (place) => {
  const { db, api } = await openAt(place);
  const finished = registerSdk();
  const job = trace.getTracer("test").startSpan("job");
  await context.with(trace.setSpan(context.active(), job), () =>
    db.run(async () => {
      await User.put({ id: "SECRET", city: "SECRET" });
      await db.run(() => User.query().where("city", "==", "SECRET").all());
      await measure(() => User.insert({ id: "SECRET", city: "x" })).catch(() => {});
    }),
  );

  const common = { kind: SpanKind.CLIENT, parentSpanContext: job.spanContext() };
  expect(finished()).toMatchObject([
    { ...common, name: "Commit User", attributes: { "db.namespace": "demo", "kindred.classic.writes": 4 } },
    {
      ...common,
      name: "RunQuery User",
      attributes: { "db.query.text": "SELECT * FROM User WHERE city = ?", "db.response.returned_rows": 1 },
    },
    { ...common, status: { code: SpanStatusCode.ERROR }, attributes: { "error.type": "ALREADY_EXISTS" } },
  ]);
  expect(
    JSON.stringify(finished().map(({ attributes, status, events }) => [attributes, status, events])),
  ).not.toContain("SECRET");
  expect(await api.get(`traces/${job.spanContext().traceId}`)).toMatchObject({ calls: 3 });
});

test("the middleware begins a span under the caller's, or joins one that is active", async () => {
  const { db, api } = await openAt("over gRPC");
  const finished = registerSdk();
  const handler = httpMiddleware(db, (_, response) => User.get("ann").then(() => response.end()), {
    route: () => "/ann",
  });
  const header = traceparent(newTraceId());
  const [, traceId, spanId] = header.split("-");
  await fetch(await listen(handler), { headers: { traceparent: header } });
  expect(await api.reported()).toMatchObject([{ traceId, timeline: [{ sites: [expect.any(String)] }] }]);
  const [call, request] = finished();
  expect(call.parentSpanContext).toEqual(request.spanContext());
  expect(request).toMatchObject({
    name: "GET /ann",
    kind: SpanKind.SERVER,
    parentSpanContext: { traceId, spanId },
    attributes: { "http.route": "/ann", "http.response.status_code": 200 },
  });

  const outer = trace.getTracer("test").startSpan("instrumented");
  await fetch(await listen((...args) => context.with(trace.setSpan(context.active(), outer), () => handler(...args))));
  expect((await api.reported(2))[1].traceId).toBe(outer.spanContext().traceId);
  expect(finished().slice(2)).toMatchObject([{ name: "Lookup User", parentSpanContext: outer.spanContext() }]);
});
