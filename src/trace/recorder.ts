// Stands in front of the engine, and notes each call. It does as little as it can; all analysis waits for a reader.
import { toBuffer, type Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import { wallMicros } from "../protocol/clock.js";
import { datastoreOf, rpcName, type Datastore, type DatastoreMethod } from "../protocol/datastore.js";
import { messageOf, SetupError, StatusError } from "../protocol/status.js";
import { Archive, type Membership } from "./archive.js";
import { distil, transactionOf } from "./distil.js";
import { writeEcho } from "./echo.js";
import {
  ECHO_HEADER,
  headerOf,
  PATH_HEADER,
  readTraceparent,
  REQUEST_HEADER,
  TRACEPARENT_HEADER,
  type SpanIds,
} from "./headers.js";
import type { TraceOptions } from "./options.js";
import type { RecordedCall } from "./record.js";
import { copyName, copyText } from "./scrub.js";
import { now } from "./time.js";

const DEFAULT_MIB = 16;
const MAX_MIB = 1024;
const MAX_KEPT_MESSAGE_BYTES = 16 * 1024;

/** A call to another of App Engine's services. */
export interface ServiceCall {
  /** `memcache.Get`, `taskqueue.BulkAdd`. */
  readonly name: string;
  /** What `wallMicros()` was when it began. It ends now. */
  readonly startMicros: number;
  /** How many keys or tasks it named, and for a get how many it found. */
  readonly count?: number;
  readonly found?: number;
  /** The name of its error, with nothing of the user's in it. */
  readonly error?: string;
  /** The id of the Datastore transaction that it is a part of. */
  readonly transaction?: Bytes;
}

export class Recorder {
  readonly isOn: boolean;
  readonly keepsValues: boolean;
  archive: Archive;
  readonly #maxBytes: number;
  #turn = 0;
  #isTurnEnding = false;

  /** Throws a SetupError for a bad option. */
  constructor({ traceMib = DEFAULT_MIB, traceValues = false }: TraceOptions) {
    if (traceMib !== 0 && !(typeof traceMib === "number" && traceMib >= 0.1 && traceMib <= MAX_MIB)) {
      throw new SetupError(`--trace-mib must be 0, or a number from 0.1 to ${MAX_MIB}, not ${String(traceMib)}.`);
    }
    this.isOn = traceMib > 0;
    this.keepsValues = this.isOn && traceValues === true;
    this.#maxBytes = traceMib * 2 ** 20;
    this.archive = new Archive(this.#maxBytes);
  }

  /** The same Datastore, with its calls recorded. */
  wrap(datastore: Datastore): Datastore {
    return datastoreOf((method) => this.#wrap(datastore, method));
  }

  /** Puts it on the timeline of the request that `call`'s headers name. */
  addServiceCall(call: Call, { name, startMicros, count = 0, found, error, transaction }: ServiceCall): void {
    if (!this.isOn) return;
    const end = now();
    const start = end - (wallMicros() - startMicros) / 1000;
    const bare = distil(copyName(name), NOTHING, start, end, error && copyName(error), false);
    const record = { ...bare, count, found, transaction: transactionOf(transaction) };
    const ids = readTraceparent(call.requestMetadata?.[TRACEPARENT_HEADER]);
    this.#keep(record, membershipOf(call, ids), ids);
  }

  clear(): void {
    this.archive = new Archive(this.#maxBytes);
  }

  #wrap(datastore: Datastore, method: DatastoreMethod): Datastore[DatastoreMethod] {
    const name = rpcName(method);
    return (request, call) => {
      call.activity = call.bill = undefined;
      if (this.isOn ? call.isBrowsing : !headerOf(call, ECHO_HEADER)) return datastore[method](request, call);
      const start = now();
      const replying = datastore[method](request, call);
      // These run before the caller's own handlers, and add no step to its wait.
      replying.then(
        (reply) => this.#note(name, call, start, request, reply, undefined),
        (error: unknown) => this.#note(name, call, start, request, undefined, error),
      );
      return replying;
    };
  }

  #note(name: string, call: Call, start: number, request: Uint8Array, reply: Bytes | undefined, error: unknown): void {
    const end = now();
    const ids = readTraceparent(call.requestMetadata?.[TRACEPARENT_HEADER]);
    const membership = membershipOf(call, ids);
    const echoes = headerOf(call, ECHO_HEADER) !== undefined;
    const status = reply !== undefined ? undefined : error instanceof StatusError ? error.status : "INTERNAL";
    const record = distil(name, call, start, end, status, echoes || membership !== undefined);
    if (echoes) {
      const echo = writeEcho(record, this.archive.usage.knownOf(record));
      call.replyMetadata = { ...call.replyMetadata, [ECHO_HEADER]: echo };
    }
    if (this.keepsValues) {
      record.values = {
        request: request.length > MAX_KEPT_MESSAGE_BYTES ? undefined : new Uint8Array(request),
        reply:
          reply === undefined || reply.length > MAX_KEPT_MESSAGE_BYTES ? undefined : new Uint8Array(toBuffer(reply)),
        error: status && copyText(messageOf(error), 500),
      };
    }
    if (this.isOn) this.#keep(record, membership, ids);
  }

  #keep(record: RecordedCall, membership: Membership | undefined, ids: SpanIds | undefined): void {
    // Only an application that names its requests reports on their calls.
    if (ids && membership?.name !== ids.traceId) record.spanId = ids.spanId;
    const request = this.archive.add(record, membership);
    // Counting turns takes an immediate, which a request's first call can do without.
    if (record.transaction || (request && request.calls.length > 1)) record.turn = this.#currentTurn();
  }

  #currentTurn(): number {
    if (!this.#isTurnEnding) {
      this.#isTurnEnding = true;
      setImmediate(() => {
        this.#isTurnEnding = false;
        this.#turn++;
      });
    }
    return this.#turn;
  }
}

const NOTHING = { activity: undefined, bill: undefined };

function membershipOf(call: Call, ids: SpanIds | undefined): Membership | undefined {
  const name = headerOf(call, REQUEST_HEADER) ?? ids?.traceId;
  return name === undefined ? undefined : { name, traceId: ids?.traceId, path: headerOf(call, PATH_HEADER) };
}
