// The probes and the metrics.
import { textReply } from "../http.js";
import type { Instance } from "../instance.js";
import type { HttpReply, Route, Service } from "../router.js";
import type { Readiness } from "./readiness.js";
import type { Traffic } from "./traffic.js";

export function operationsService(instance: Instance, traffic: Traffic, readiness: Readiness): Service {
  async function ready(): Promise<HttpReply> {
    const obstacle = await readiness.obstacle();
    return obstacle ? textReply(503, obstacle) : textReply(200, "Ok");
  }

  async function metrics(): Promise<HttpReply> {
    const body = await (await import("./metrics.js")).writeMetrics(instance, traffic, readiness);
    return { status: 200, contentType: "text/plain; version=0.0.4; charset=utf-8", body };
  }

  const routes: Omit<Route, "verb">[] = [
    { path: /^\/livez$/, audience: "anyone", handle: () => textReply(200, "Ok") },
    { path: /^\/readyz$/, audience: "anyone", handle: ready },
    { path: /^\/metrics$/, audience: "user", handle: metrics },
  ];
  return { routes: routes.map((route) => ({ ...route, verb: "GET", isProbe: true })) };
}
