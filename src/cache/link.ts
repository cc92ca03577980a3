// The one connection to a cache server. The clients' own queues, retries and timeouts are off, since a command that is
// replayed later could undo a lock. Here any failure ends the connection and its calls, and the next call connects anew.
import { messageOf, StatusError } from "../protocol/status.js";

/** The timeout is counted in ticks, so that time for which this process was held up counts as one tick at most. */
const TICKS = 4;
/** Keys to a command. Each may have a megabyte, and a command has to end within the timeout. */
const BATCH_KEYS = 25;

/** For the timeouts of the clients. No timer takes more. */
export const NEVER_MS = 2 ** 31 - 1;

export interface Session {
  /** Resolves once commands may be sent. */
  readonly ready: Promise<unknown>;
  destroy(): void;
}

/**
 * Begins a session, whose socket must not keep the process alive. The session calls `lost` if that socket ends. It calls
 * `heard` when bytes arrive, if it can tell: otherwise only a call that has ended shows that the server is alive.
 */
export type Dial<S extends Session> = (lost: (error: unknown) => void, heard: () => void) => S;

export class Link<S extends Session> {
  #session: S | undefined;
  /** The `reject` of each call under way. */
  readonly #calls = new Set<(error: StatusError) => void>();
  #watchdog: NodeJS.Timeout | undefined;
  #silentTicks = 0;
  #closed = false;

  /** @param name The server's address, for messages: no password. */
  constructor(
    private readonly name: string,
    private readonly timeoutMs: number,
    private readonly dial: Dial<S>,
  ) {}

  /** Rejects with UNAVAILABLE if `work` fails, or the server gives no sign of life for the length of the timeout. */
  run<T>(work: (session: S) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw this.#unavailable("it has been closed");
      const session = (this.#session ??= this.#connect());
      this.#calls.add(reject);
      this.#watchdog ??= setInterval(() => this.#tick(), this.timeoutMs / TICKS);
      session.ready
        .then(async () => {
          if (session !== this.#session) return;
          resolve(await work(session));
          if (this.#calls.delete(reject)) this.#restartWatch();
        })
        .catch((error: unknown) => this.#drop(session, error));
    });
  }

  /** Runs `work` on parts of `items`, all in one round trip, and joins the results. */
  async runBatches<Item, Result>(
    items: readonly Item[],
    work: (session: S, batch: readonly Item[]) => Promise<Result[]>,
  ): Promise<Result[]> {
    const parts: Promise<Result[]>[] = [];
    for (let start = 0; start < items.length; start += BATCH_KEYS) {
      parts.push(this.run((session) => work(session, items.slice(start, start + BATCH_KEYS))));
    }
    return ([] as Result[]).concat(...(await Promise.all(parts)));
  }

  close(): Promise<void> {
    this.#closed = true;
    this.#drop(this.#session, "it has been closed");
    return Promise.resolve();
  }

  #connect(): S {
    const session: S = this.dial(
      (error) => this.#drop(session, error),
      () => (this.#silentTicks = 0),
    );
    return session;
  }

  #tick(): void {
    if (++this.#silentTicks >= TICKS) this.#drop(this.#session, `no answer in ${this.timeoutMs} ms`);
  }

  #restartWatch(): void {
    this.#silentTicks = 0;
    if (this.#calls.size > 0) return;
    clearInterval(this.#watchdog);
    this.#watchdog = undefined;
  }

  #drop(session: S | undefined, cause: unknown): void {
    if (!session || session !== this.#session) return;
    this.#session = undefined;
    const error = this.#unavailable(messageOf(cause) || String((cause as NodeJS.ErrnoException).code));
    for (const reject of this.#calls) reject(error);
    this.#calls.clear();
    this.#restartWatch();
    session.destroy();
  }

  #unavailable(cause: string): StatusError {
    return new StatusError("UNAVAILABLE", `The cache at ${this.name} is unavailable: ${cause.replace(/\.?\s*$/, "")}.`);
  }
}
