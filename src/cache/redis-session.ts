// One connection to Redis or Valkey.
import { isIP } from "node:net";
import type * as Redis from "@redis/client";
import { type Bytes, toBuffer, toBytes } from "../protocol/bytes.js";
import type { Outcome, Usage, Write } from "./cache.js";
import { NEVER_MS, type Session } from "./link.js";
import { PURGE, PURGE_MARK, SWEEP, WRITE } from "./redis-scripts.js";

const OUTCOMES: readonly Outcome[] = ["done", "differs", "too large"];
/** Redis refuses an expiry that overflows. */
const MAX_TTL_MS = 2 ** 48;

export class RedisSession implements Session {
  readonly ready: Promise<unknown>;
  readonly #send: <Reply>(...command: (string | Buffer)[]) => Promise<Reply>;
  readonly destroy: () => void;

  constructor({ createClient, RESP_TYPES }: typeof Redis, url: URL, lost: (error: unknown) => void) {
    // `destroy` does not reach a socket that is still connecting.
    const ending = new AbortController();
    const client = createClient({
      url: url.href,
      RESP: 2,
      disableOfflineQueue: true,
      disableClientInfo: true,
      socket: { reconnectStrategy: false, connectTimeout: NEVER_MS, signal: ending.signal, ...serverNameOf(url) },
    });
    const options = { typeMapping: { [RESP_TYPES.BLOB_STRING]: Buffer }, timeout: undefined };
    this.#send = (...command) => client.sendCommand(command, options);
    this.destroy = () => {
      if (client.isOpen) client.destroy();
      ending.abort();
    };
    client.on("error", lost).unref();
    this.ready = client.connect().then(() => this.#purgeIfRestored());
  }

  async get(keys: readonly Bytes[]): Promise<(Bytes | null)[]> {
    const values = await this.#send<(Buffer | null)[]>("MGET", ...keys.map(argumentOf));
    return values.map((value) => value && toBytes(value));
  }

  async write(writes: readonly Write[]): Promise<Outcome[]> {
    const keys = writes.map(({ key }) => argumentOf(key));
    const values = writes.flatMap(({ expected, value, ttlSeconds }) => [
      expected === undefined ? "*" : marked(expected),
      marked(value),
      ttlSeconds === undefined ? "" : String(Math.min(Math.ceil(ttlSeconds * 1000), MAX_TTL_MS)),
    ]);
    const outcomes = await this.#send<number[]>("EVAL", WRITE, String(keys.length), ...keys, ...values);
    return outcomes.map((outcome) => OUTCOMES[outcome]!);
  }

  /** Deletes or counts one page of the keys with a prefix. The cursor is "0" before the first page and after the last. */
  async sweep(cursor: string, prefix: Bytes, action: "delete" | "count"): Promise<Usage & { cursor: string }> {
    const page = await this.#send<[Buffer, number, number]>("EVAL", SWEEP, "0", cursor, `${prefix}*`, action);
    return { cursor: page[0].toString(), items: page[1], bytes: page[2] };
  }

  /** Contents that came from a snapshot, a log or a former primary may lack the latest locks, and so hold stale values. */
  async #purgeIfRestored(): Promise<void> {
    const info = (await this.#send<Buffer>("INFO")).toString();
    const field = (name: string): string => new RegExp(`^${name}:(.*)$`, "m").exec(info)?.[1] ?? "";
    if (field("role") !== "master") throw new Error("it is a replica; name the primary");
    if (field("cluster_enabled") === "1") throw new Error("it is part of a cluster; name a single server");
    const beganEmpty =
      field("rdb_last_load_keys_loaded") === "0" &&
      field("aof_enabled") === "0" &&
      /^0+$/.test(field("master_replid2"));
    const life = `${field("run_id")}-${field("master_replid")}`;
    for (let done = beganEmpty; !done;) done = (await this.#send("EVAL", PURGE, "1", PURGE_MARK, life)) === 1;
  }
}

/** The client sends none by itself, and hosted servers that share an address are told apart by it. */
function serverNameOf({ protocol, hostname }: URL): { tls: true; servername: string } | undefined {
  const isName = !isIP(hostname) && !hostname.startsWith("[");
  return protocol === "rediss:" && isName ? { tls: true, servername: hostname } : undefined;
}

function marked(value: Bytes | null): string | Buffer {
  return value === null ? "-" : argumentOf(`=${value}`);
}

/** The client joins strings, which it sends as UTF-8, but makes two writes to the socket for each Buffer. */
function argumentOf(bytes: Bytes): string | Buffer {
  return /[^\0-\x7f]/.test(bytes) ? toBuffer(bytes) : bytes;
}
