// App Engine's memcache for one app, over any back end that can compare and swap.
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Area } from "../../cache/cache.js";
import { Updater } from "../../cache/updater.js";
import { encodeText } from "../../data/ordering.js";
import { encodeUtf8, toBytes, type Bytes } from "../../protocol/bytes.js";
import type { Clock } from "../../protocol/clock.js";
import {
  DeleteResponse_Status as Deletion,
  IncrementRequest_Direction as Direction,
  SetRequest_Policy as Policy,
  SetResponse_Status as Storing,
  type DeleteRequest,
  type GetRequest,
  type IncrementRequest,
  type SetRequest,
  type SetRequest_Item,
  type StatsResponse_StatsSchema,
} from "../../protocol/generated/own/appengine/memcache_pb.js";
import { given } from "../method.js";
import { hitField } from "./hit.js";
import { expiryOf, HEADER_BYTES, newVersion, readItem, slotOf, type Item } from "./item.js";

/** For a key and its value together. */
const MAX_ITEM_BYTES = 2 ** 20 - 73;
/** App Engine leaves out what does not fit. */
const MAX_RESPONSE_BYTES = 32 * 2 ** 20;
/** So that a request for too much is not fetched whole. */
const KEYS_PER_FETCH = 256;
const COUNTER = /^\s*\+?\d{1,20}\s*$/;
const WRAP = 2n ** 64n;

/** The answer, and what becomes of the item: another, null for none, or nothing if it stays. */
type Decision<Answer> = readonly [Answer, (Item | null)?];

export class Memcache {
  readonly #updater: Updater;
  #counts = { hits: 0, misses: 0, byteHits: 0 };

  constructor(
    private readonly area: Area,
    private readonly now: Clock,
  ) {
    this.#updater = new Updater(area);
  }

  /** Gives a field of the response for each item that is found. */
  async get(request: GetRequest): Promise<Bytes[]> {
    const { key, namespace, forPeek } = request;
    const keys = [...new Set(key.map(toBytes))];
    const hits: Bytes[] = [];
    let bytes = 0;
    for (let from = 0; from < keys.length && bytes < MAX_RESPONSE_BYTES; from += KEYS_PER_FETCH) {
      const some = keys.slice(from, from + KEYS_PER_FETCH);
      const slots = await this.area.get(some.map((key) => slotKey(namespace, key)));
      const now = this.now();
      some.forEach((key, i) => {
        const item = readItem(slots[i] as Bytes | null, now);
        if (!item || (item.locked && !forPeek) || bytes >= MAX_RESPONSE_BYTES) return;
        bytes += key.length + item.value.length;
        hits.push(hitField(key, item, request));
      });
    }
    this.#counts.hits += hits.length;
    this.#counts.misses += keys.length - hits.length;
    this.#counts.byteHits += bytes;
    return hits;
  }

  async set({ item: entries, namespace }: SetRequest): Promise<Storing[]> {
    const keys = entries.map(({ key }) => slotKey(namespace, toBytes(key)));
    if (entries.some((entry) => entry.policy !== Policy.SET || !fits(entry)) || new Set(keys).size < keys.length) {
      return Promise.all(entries.map((entry, i) => this.#decide(keys[i]!, (old, now) => store(entry, old, now))));
    }
    // What is there does not matter, so it need not be read.
    const now = this.now();
    const outcomes = await this.area.write(
      entries.map((entry, i) => ({ key: keys[i]!, ...slotOf(itemOf(entry, now), now) })),
    );
    return outcomes.map((outcome) => (outcome === "done" ? Storing.STORED : Storing.ERROR));
  }

  delete({ item: entries, namespace }: DeleteRequest): Promise<Deletion[]> {
    return Promise.all(
      entries.map(({ key, lock }) =>
        this.#decide<Deletion>(slotKey(namespace, toBytes(key)), (old, now) => {
          if (!old) return [Deletion.NOT_FOUND];
          return [
            Deletion.DELETED,
            lock === 0 ? null : { ...old, value: "", locked: true, expires: expiryOf(lock, now) },
          ];
        }),
      ),
    );
  }

  /** Gives the new value. A sum wraps at 2^64, and a difference stops at 0. */
  increment(namespace: string, request: IncrementRequest): Promise<bigint | "missing" | "not a number"> {
    const { key, delta, direction, initialFlags } = request;
    const initial = given(request, "initialValue");
    return this.#decide<bigint | "missing" | "not a number">(slotKey(namespace, toBytes(key)), (old, now) => {
      if (!old || old.locked) {
        if (initial === undefined) return ["missing"];
        old = { value: String(initial), flags: initialFlags, version: 0, stored: now, expires: 0, locked: false };
      }
      if (!COUNTER.test(old.value) || BigInt(old.value) >= WRAP) return ["not a number"];
      const sum = BigInt(old.value) + (direction === Direction.DECREMENT ? -delta : delta);
      const value = sum < 0n ? 0n : sum % WRAP;
      return [value, { ...old, value: String(value), version: newVersion() }];
    });
  }

  async flush(): Promise<void> {
    await this.area.flush();
    this.#counts = { hits: 0, misses: 0, byteHits: 0 };
  }

  /** Hits and misses are this server's own. */
  async statistics(): Promise<MessageInitShape<typeof StatsResponse_StatsSchema>> {
    const { items, bytes } = await this.area.usage();
    const { hits, misses, byteHits } = this.#counts;
    return {
      hits: BigInt(hits),
      misses: BigInt(misses),
      byteHits: BigInt(byteHits),
      items: BigInt(items),
      bytes: BigInt(Math.max(bytes - items * HEADER_BYTES, 0)),
      oldestItemAge: 0,
    };
  }

  /** Reads one item and changes it, atomically. */
  async #decide<Answer>(key: Bytes, decide: (old: Item | undefined, now: number) => Decision<Answer>): Promise<Answer> {
    let answer: Answer;
    await this.#updater.update([key], (slot) => {
      const now = this.now();
      let item: Item | null | undefined;
      [answer, item] = decide(readItem(slot, now), now);
      return item === null ? { value: null } : item && slotOf(item, now);
    });
    return answer!;
  }
}

const slotKey = (namespace: string, key: Bytes): Bytes => encodeText(encodeUtf8(namespace)) + key;

const fits = ({ key, value }: SetRequest_Item): boolean => key.length + value.length <= MAX_ITEM_BYTES;

function itemOf({ value, flags, expiration }: SetRequest_Item, now: number): Item {
  const expires = expiryOf(expiration, now);
  return { value: toBytes(value), flags, version: newVersion(), stored: now, expires, locked: false };
}

function store(entry: SetRequest_Item, old: Item | undefined, now: number): Decision<Storing> {
  const { policy, casId } = entry;
  // The app must not go on reading the value that it meant to replace.
  if (!fits(entry)) return [Storing.ERROR, policy === Policy.SET ? null : undefined];
  if (policy === Policy.ADD ? old : policy !== Policy.SET && (!old || old.locked)) return [Storing.NOT_STORED];
  if (policy === Policy.CAS && casId !== BigInt(old!.version)) return [Storing.EXISTS];
  return [Storing.STORED, itemOf(entry, now)];
}
