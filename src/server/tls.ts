import { createServer, type Server } from "node:tls";
import { messageOf, SetupError } from "../protocol/status.js";
import { readSetupFile } from "./setup-file.js";

/** A TLS server that listens nowhere, and is handed its connections. Throws a `SetupError`. */
export function createTlsServer(certFile: string | undefined, keyFile: string | undefined): Server {
  if (certFile === undefined || keyFile === undefined) {
    throw new SetupError("TLS needs a certificate and its key. Give both --tls-cert and --tls-key, or neither.");
  }
  const cert = readSetupFile("--tls-cert", certFile);
  const key = readSetupFile("--tls-key", keyFile);
  try {
    return createServer({ cert, key, ALPNProtocols: ["h2", "http/1.1"] }).on("tlsClientError", (_, socket) =>
      socket.destroy(),
    );
  } catch (error) {
    throw new SetupError(
      `Cannot use --tls-cert ${certFile} with --tls-key ${keyFile} (${messageOf(error)}). ` +
        "Give a PEM certificate and its own unencrypted PEM key.",
    );
  }
}
