import type { Fault } from "../engine/faults.js";
import { SetupError } from "../protocol/status.js";
import { namesIn, SERVER_OPTIONS } from "./option-names.js";
import type { ServerOptions } from "./options.js";
import { type Server, serveInstance } from "./server.js";

export { type Fault, type Server, type ServerOptions, SetupError };

/**
 * Serves Datastore over gRPC and HTTP on one port; by default from memory, on a free port of 127.0.0.1.
 * Rejects with a `SetupError`, and leaves nothing open, if the options cannot be met.
 */
export async function startServer(options: ServerOptions = {}): Promise<Server> {
  namesIn(options, SERVER_OPTIONS, "startServer()");
  return (await serveInstance(options)).server;
}
