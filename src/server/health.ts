import { type Bytes, decodeUtf8, toBytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import { StatusError } from "../protocol/status.js";
import { bytesTag, varintField, varintTag, WireReader } from "../protocol/wire.js";
import type { Readiness } from "./operations/readiness.js";
import type { Service } from "./router.js";

const SERVING = varintField(varintTag(1), 1);
const NOT_SERVING = varintField(varintTag(1), 2);
const SERVICE_UNKNOWN = varintField(varintTag(1), 3);
const WATCH_INTERVAL_MS = 2000;

/** gRPC's standard health service, for the server as a whole (the empty name) and for each of `services`. */
export function healthService(services: readonly Service[], readiness: Readiness): Service {
  const known = new Set(["", ...services.flatMap(({ grpc }) => grpc?.name ?? [])]);
  // Each watcher has a promise of its own: waiting on `stopping` itself would keep it in memory after it has gone.
  const watchers = new Set<() => void>();
  void readiness.stopping.then(() => {
    for (const wake of watchers) wake();
  });

  const statusNow = async (): Promise<Bytes> => ((await readiness.obstacle()) ? NOT_SERVING : SERVING);

  function check(request: Uint8Array): Promise<Bytes> {
    const name = serviceOf(request);
    if (!known.has(name)) throw new StatusError("NOT_FOUND", `The service ${JSON.stringify(name)} is not served here.`);
    return statusNow();
  }

  async function* watch(request: Uint8Array, call: Call): AsyncGenerator<Bytes> {
    const isKnown = known.has(serviceOf(request));
    for (let sent: Bytes | undefined; ;) {
      const { isStopping } = readiness;
      const status = isKnown ? await statusNow() : SERVICE_UNKNOWN;
      if (status !== sent) yield (sent = status);
      if (isStopping) break;
      let wake = (): void => {};
      try {
        const woken = new Promise<void>((resolve) => watchers.add((wake = resolve)));
        if (!readiness.isStopping) await call.waitUpTo(woken, WATCH_INTERVAL_MS);
      } finally {
        watchers.delete(wake);
      }
    }
    throw new StatusError("UNAVAILABLE", "The server is shutting down.");
  }

  const methods = {
    Check: { audience: "anyone", unary: check },
    Watch: { audience: "anyone", stream: watch },
  } as const;
  return { grpc: { name: "grpc.health.v1.Health", methods } };
}

function serviceOf(request: Uint8Array): string {
  const reader = new WireReader(toBytes(request));
  let name = "";
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === bytesTag(1)) name = decodeUtf8(reader.bytes());
    else reader.skip(tag);
  }
  return name;
}
