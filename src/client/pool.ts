import { Connection } from "./connection.js";
import type { Endpoint } from "./endpoint.js";
import { turnedAway } from "./failures.js";

/** Past this, calls wait their turn inside a connection. */
const MAX_CONNECTIONS = 32;

/** The connections to one server. There is one, unless it takes fewer calls at once than are made: Google's take 100. */
export class Pool {
  /** Whether the server has ever answered. */
  hasConnected = false;
  #connections: Connection[] = [];
  #opening: { readonly connection: Connection; readonly done: Promise<void> } | undefined;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly patienceMs: number,
  ) {}

  /** A connection for one call, to be used at once. Without one, wait for `grow()` and ask again. */
  take(): Connection | undefined {
    let best: Connection | undefined;
    let usable = 0;
    for (const connection of this.#connections) {
      if (!connection.usable) continue;
      if (connection.room > 0) return connection;
      usable++;
      if (!best || connection.room > best.room) best = connection;
    }
    return usable < MAX_CONNECTIONS ? undefined : best;
  }

  /** Opens a connection, unless one is being opened. Rejects with an `UnsentError`. */
  grow(): Promise<void> {
    if (!this.#opening) {
      const connection = new Connection(this.endpoint, this.patienceMs);
      const done = connection.ready
        .then(() => {
          this.hasConnected = true;
          if (!connection.usable) throw turnedAway(this.endpoint);
          this.#connections = [...this.#connections.filter((other) => !other.closed), connection];
        })
        .finally(() => (this.#opening = undefined));
      this.#opening = { connection, done };
    }
    return this.#opening.done;
  }

  destroy(): void {
    this.#opening?.connection.destroy();
    for (const connection of this.#connections.splice(0)) connection.destroy();
  }
}
