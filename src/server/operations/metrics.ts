// The counts in Prometheus's text format. Every label's value comes from the code, none from a request.
import type { Instance } from "../instance.js";
import type { Readiness } from "./readiness.js";
import { LATENCY_BOUNDS_MS, type Tally, type Traffic } from "./traffic.js";

/** What follows the metric's name on a line: a suffix or labels, and the value. */
type Sample = readonly [rest: string, value: number];

function labels(values: Record<string, string>): string {
  return `{${Object.entries(values)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .join(",")}}`;
}

function metric(type: string, name: string, help: string, samples: number | readonly Sample[]): string {
  const lines =
    typeof samples === "number" ? [`${name} ${samples}`] : samples.map(([rest, n]) => `${name}${rest} ${n}`);
  return [`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`, ...lines, ""].join("\n");
}

function histogram([method, { latencies, totalMs }]: [string, Tally]): Sample[] {
  let count = 0;
  const buckets = LATENCY_BOUNDS_MS.map((ms, i): Sample => {
    const le = ms === Infinity ? "+Inf" : String(ms / 1000);
    return [`_bucket${labels({ method, le })}`, (count += latencies[i]!)];
  });
  return [...buckets, [`_sum${labels({ method })}`, totalMs / 1000], [`_count${labels({ method })}`, count]];
}

export async function writeMetrics(
  { engine, tasks }: Instance,
  traffic: Traffic,
  readiness: Readiness,
): Promise<string> {
  const isReady = !(await readiness.obstacle());
  const tallies = [...traffic.tallies];
  const calls = tallies.flatMap(([method, { outcomes }]) =>
    [...outcomes].map(([status, count]): Sample => [labels({ method, status }), count]),
  );
  const billed = Object.entries(traffic.billed).flatMap(([prices, counts]) =>
    Object.entries(counts).map(([type, count]): Sample => [labels({ prices, type }), count]),
  );
  const { running, ...ended } = tasks.attempts;
  const attempts = Object.entries(ended).map(([outcome, count]): Sample => [labels({ outcome }), count]);
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed } = process.memoryUsage();
  const busySeconds = performance.eventLoopUtilization().active / 1000;
  return [
    metric("gauge", "kindred_ready", "1 if the store answers and the server is not stopping.", Number(isReady)),
    metric("counter", "kindred_calls_total", "Calls that have ended.", calls),
    metric("histogram", "kindred_call_duration_seconds", "From headers to status.", tallies.flatMap(histogram)),
    metric("gauge", "kindred_calls_in_flight", "Calls that count against --max-calls.", traffic.calls),
    metric("gauge", "kindred_request_bytes_in_flight", "Bytes that count against --max-inflight-mib.", traffic.bytes),
    metric(
      "gauge",
      "kindred_reply_bytes_in_flight",
      "Large replies that clients have yet to take.",
      traffic.replyBytes,
    ),
    metric("gauge", "kindred_connections", "Connections that count against --max-connections.", traffic.connections),
    metric("counter", "kindred_refused_connections_total", "Connections beyond that.", traffic.refusedConnections),
    metric("gauge", "kindred_open_transactions", "On a shared store, of all servers.", engine.openTransactions()),
    metric("counter", "kindred_billed_operations_total", "What Google would bill the calls for.", billed),
    metric("counter", "kindred_task_attempts_total", "Attempts at tasks that have ended.", attempts),
    metric("gauge", "kindred_tasks_running", "Attempts at tasks that have not.", running),
    metric("counter", "kindred_busy_seconds_total", "Time that the event loop was not idle.", busySeconds),
    metric("counter", "process_cpu_seconds_total", "User and system CPU time.", (user + system) / 1e6),
    metric("gauge", "process_resident_memory_bytes", "Resident memory.", rss),
    metric("gauge", "process_start_time_seconds", "Since 1970.", performance.timeOrigin / 1000),
    metric("gauge", "nodejs_heap_size_used_bytes", "JavaScript heap in use.", heapUsed),
  ].join("");
}
