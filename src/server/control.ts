// The endpoints by which test harnesses drive Google's emulators, with those emulators' replies and status codes.
import { SetupError } from "../protocol/status.js";
import type { Log } from "./errors.js";
import { textReply } from "./http.js";
import type { HttpReply, Service } from "./router.js";

export interface Controls {
  readonly durable: boolean;
  /** Rejects with a `SetupError` if resetting is not allowed. */
  readonly reset: () => Promise<void>;
  /** Starts to close the server. The request that asked for it is still answered. */
  readonly shutDown: () => void;
  /** Resolves when the server starts to close. */
  readonly stopping: Promise<void>;
}

export function controlService({ durable, reset, shutDown }: Controls, log: Log): Service {
  async function handleReset(): Promise<HttpReply> {
    try {
      await reset();
      return textReply(200, "Resetting...");
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      // Harnesses tend to ignore the status, and their tests then fail on stale data.
      log(`Refused POST /reset. ${error.message}`);
      return textReply(500, error.message);
    }
  }

  function handlePersist(): HttpReply {
    // Every acknowledged commit is on disk already.
    if (durable) return textReply(200, "Persisting...");
    return textReply(500, "The store is in memory and cannot persist. Start the server with --store DIR.");
  }

  function handleShutdown(): HttpReply {
    shutDown();
    return textReply(200, "Shutting down...");
  }

  return {
    routes: [
      { verb: "GET", path: /^\/$/, audience: "anyone", isProbe: true, handle: () => textReply(200, "Ok") },
      // Unlike the emulators, it grants no origin anything.
      { verb: "OPTIONS", path: /^.*$/, audience: "anyone", handle: () => textReply(200, "Ok") },
      { verb: "POST", path: /^\/reset$/, audience: "user", handle: handleReset },
      { verb: "POST", path: /^\/persist$/, audience: "user", handle: handlePersist },
      { verb: "POST", path: /^\/(?:shutdown|_ah\/admin\/quit)$/, audience: "operator", handle: handleShutdown },
    ],
  };
}
