// One connection to memcached, through memcache-client's parser and queue.
import { createHash } from "node:crypto";
import type { Socket } from "node:net";
import type { CasRetrievalCommandResponse, MemcacheClient, StatsCommandResponse } from "memcache-client";
import { type Bytes, toBuffer, toBytes } from "../protocol/bytes.js";
import type { Outcome, Usage, Write } from "./cache.js";
import { NEVER_MS, type Session } from "./link.js";

const MAX_KEY_LENGTH = 250;
/** memcached takes a larger number for a date. */
const MAX_TTL_SECONDS = 30 * 86_400;
const EXPIRED = -1;

interface Item {
  readonly value: Bytes;
  readonly casId: string | number;
}

export class MemcachedSession implements Session {
  readonly ready: Promise<unknown>;
  readonly #client: MemcacheClient;
  #socket: Socket | undefined;
  /** The commands of one turn go out in one write. */
  #unsent: Bytes = "";

  constructor(
    Client: typeof MemcacheClient,
    server: string,
    private readonly lost: (error: unknown) => void,
    private readonly heard: () => void,
  ) {
    this.#client = new Client({ server, cmdTimeout: NEVER_MS, noDelay: true, Promise });
    // The client would read a value without flags, which is how Python stores them, as UTF-8.
    this.#client._unpackValue = ({ data }) => toBytes(data as Buffer);
    this.ready = this.#send("version");
  }

  async get(keys: readonly Bytes[]): Promise<(Bytes | null)[]> {
    return (await this.#items(keys)).map((item) => item?.value ?? null);
  }

  async write(writes: readonly Write[]): Promise<Outcome[]> {
    const swaps = writes.filter(({ expected }) => typeof expected === "string");
    const items = await this.#items(swaps.map(({ key }) => key));
    const current = new Map(swaps.map((write, i) => [write, items[i]]));
    return Promise.all(writes.map((write) => this.#write(write, current.get(write))));
  }

  async usage(): Promise<Usage> {
    const { STAT } = await this.#send<StatsCommandResponse>("stats");
    const stat = (wanted: string): number => Number(STAT.find(([name]) => name === wanted)?.[1]);
    return { items: stat("curr_items"), bytes: stat("bytes") };
  }

  destroy(): void {
    this.#client.shutdown();
  }

  async #items(keys: readonly Bytes[]): Promise<(Item | undefined)[]> {
    if (keys.length === 0) return [];
    const names = keys.map(nameOf);
    const found = await this.#send<Record<string, CasRetrievalCommandResponse<Bytes>>>(`gets ${names.join(" ")}`);
    return names.map((name) =>
      Object.hasOwn(found, name) ? { value: found[name]!.value, casId: found[name]!.casUniq } : undefined,
    );
  }

  async #write({ key, value, ttlSeconds, expected }: Write, current: Item | undefined): Promise<Outcome> {
    if (typeof expected === "string" && current?.value !== expected) return "differs";
    const verb = expected === undefined ? "set" : current ? "cas" : "add";
    // A value that has already expired is a delete, and unlike `delete` it can be conditional.
    const expiry = value === null ? EXPIRED : expiryOf(ttlSeconds);
    const casId = current ? ` ${current.casId}` : "";
    try {
      await this.#send(`${verb} ${nameOf(key)} 0 ${expiry} ${value?.length ?? 0}${casId}\r\n${value ?? ""}`);
      return "done";
    } catch (error) {
      const { message } = error as Error;
      if (/^(NOT_STORED|EXISTS|NOT_FOUND)$/.test(message)) return "differs";
      if (/^SERVER_ERROR (object too large|out of memory)/.test(message)) return "too large";
      throw error;
    }
  }

  #send<Reply>(command: Bytes): Promise<Reply> {
    return this.#client.send<Reply>((socket) => {
      this.#socket ??= socket!
        .unref()
        .on("data", this.heard)
        .on("close", () => this.lost("it closed the connection"));
      // The client reconnects by itself, and a memcached that has restarted gives out the same compare-and-swap ids again.
      if (socket !== this.#socket) throw new Error("it closed the connection");
      if (this.#unsent === "") process.nextTick(() => this.#flush());
      this.#unsent += `${command}\r\n`;
    });
  }

  #flush(): void {
    if (!this.#socket!.destroyed) this.#socket!.write(this.#unsent, "latin1");
    this.#unsent = "";
  }
}

/** memcached's keys are short text. This is how Cloud NDB makes them. */
function nameOf(key: Bytes): string {
  const name = toBuffer(key).toString("base64");
  return name !== "" && name.length <= MAX_KEY_LENGTH ? name : createHash("sha1").update(name).digest("hex");
}

/** memcached's clock moves once a second, so without one more a value could go early. */
function expiryOf(ttlSeconds: number | undefined): number {
  return ttlSeconds === undefined ? 0 : Math.min(Math.ceil(ttlSeconds) + 1, MAX_TTL_SECONDS);
}
