import type { Log } from "./errors.js";
import { grpcHandler } from "./grpc.js";
import { httpHandler } from "./http.js";
import { Http1Connections } from "./http1-connections.js";
import { Http2Connections } from "./http2-connections.js";
import type { Gate } from "./operations/gate.js";

/** How long a client may take to send one request. */
const REQUEST_TIMEOUT_MS = 300_000;

export type Protocols = { readonly http1: Http1Connections; readonly http2: Http2Connections };

export function openProtocols(gate: Gate, log: Log): Protocols {
  const handleHttp = httpHandler(gate, log);
  return {
    http1: new Http1Connections(handleHttp, REQUEST_TIMEOUT_MS),
    http2: new Http2Connections(grpcHandler(gate, log), handleHttp, REQUEST_TIMEOUT_MS),
  };
}
