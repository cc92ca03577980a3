import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

/** A loopback relay to a server that notes which protocol each connection opens with. The caller must `close()` it. */
export async function startWiretap(hostPort) {
  const [host, port] = hostPort.split(":");
  const protocols = new Set();
  const relay = createServer((client) => {
    client.once("data", (opening) => protocols.add(protocolOf(opening.toString("latin1"))));
    // A client that exits resets its connection, which is no failure.
    pipeline(client, connect(Number(port), host), client, () => {});
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  return { hostPort: `127.0.0.1:${relay.address().port}`, protocols, close: () => relay.close() };
}

function protocolOf(opening) {
  if (opening.startsWith("PRI * HTTP/2.0")) return "gRPC";
  if (/^POST \/v1\/.*^content-type: application\/x-protobuf\r$/ims.test(opening)) return "HTTP+protobuf";
  return opening;
}
