// Commands go to the driver as they are, each with its own read and write concern. So no option of the URL can weaken
// one, and the driver cannot drop an `atClusterTime`, as its `find` does.
import { MongoClient, MongoServerError, type ClientSession, type Db, type Document } from "mongodb";
import { messageOf } from "../../protocol/status.js";
import { Conflict, Interruption } from "../shared/backend.js";

const DEFAULT_DATABASE = "kindred";
/** The database gives up on a command after this long. */
const COMMAND_MS = 6000;
/** Without an answer for this long, the database is frozen or cut off. */
const SILENCE_MS = 8000;
const CONNECT_MS = 4000;

export const DURABLE = { w: "majority", j: true } as const;
/** For notes between servers, which may be lost. */
export const PASSING = { w: 1, j: false } as const;
export const LATEST = { level: "local" } as const;

/** LockTimeout, MaxTimeMSExpired, WriteConflict, and the DuplicateKey of two upserts of one document. */
const CONFLICT_CODES: readonly unknown[] = [24, 50, 112, 11000];
const TOO_OLD =
  "MongoDB no longer has the snapshot that was being read. Set minSnapshotHistoryWindowInSeconds (300 by default) " +
  "above the time that an export takes, on every mongod, config servers included.";
const TOO_LARGE = "the commit does not fit in MongoDB's cache. Commit less at once, or raise wiredTigerCacheSizeGB.";
/** For SnapshotTooOld, StaleChunkHistory and TransactionTooLargeForCache. */
const ADVICE = new Map<unknown, string>([
  [239, TOO_OLD],
  [250, TOO_OLD],
  [388, TOO_LARGE],
]);

/** Whether the database says that it has aborted the transaction, and that another try may succeed. */
export const wasAborted = (error: unknown): boolean =>
  error instanceof MongoServerError && error.hasErrorLabel("TransientTransactionError");

export const codeOf = (error: unknown): unknown => (error instanceof MongoServerError ? error.code : undefined);

/** MongoDB's messages can quote a whole command, with other callers' rows in it. */
export const reasonOf = (error: unknown): string =>
  error instanceof MongoServerError ? error.message.replace(/(, op was |\s*[{[]).*/s, "") : messageOf(error);

/** For a failure of anything but the command that commits. */
export function setback(cause: unknown): Error {
  const code = codeOf(cause);
  const advice = ADVICE.get(code);
  if (advice) return new Interruption(advice, { cause });
  return new (wasAborted(cause) || CONFLICT_CODES.includes(code) ? Conflict : Interruption)(reasonOf(cause), {
    cause,
  });
}

/** A reply can be `ok` and yet report that a write failed. */
function checked(reply: Document): Document {
  const { writeErrors, writeConcernError, nErrors, cursor } = reply as {
    writeErrors?: Document[];
    writeConcernError?: Document;
    nErrors?: number;
    cursor?: { firstBatch: Document[] };
  };
  const failure = writeErrors?.[0] ?? (nErrors ? cursor!.firstBatch[0] : writeConcernError);
  if (failure) throw new MongoServerError(failure);
  return reply;
}

/** One database of a deployment. Every failure is a Conflict or an Interruption. */
export class Database {
  readonly client: MongoClient;
  readonly name: string;
  readonly #own: Db;
  readonly #admin: Db;
  #isClosed = false;

  constructor(url: string) {
    this.client = new MongoClient(url, {
      readPreference: "primary",
      serverSelectionTimeoutMS: CONNECT_MS,
      connectTimeoutMS: CONNECT_MS,
      waitQueueTimeoutMS: CONNECT_MS,
      socketTimeoutMS: SILENCE_MS,
      driverInfo: { name: "kindred" },
    });
    // Where the URL names none, the driver would take the database "test".
    this.#own = this.client.db(/\/\/[^/?]*\/[^?]/.test(url) ? undefined : DEFAULT_DATABASE);
    this.#admin = this.client.db("admin");
    this.name = this.#own.databaseName;
  }

  run<T = Document>(command: Document, session?: ClientSession): Promise<T> {
    return this.#send(this.#own, command, session) as Promise<T>;
  }

  runAsAdmin<T = Document>(command: Document, session?: ClientSession): Promise<T> {
    return this.#send(this.#admin, command, session) as Promise<T>;
  }

  /** The documents of a `find` command. After each batch but the last, it goes on only if `wantsMore` of those so far. */
  async find<T>(command: Document, session?: ClientSession, wantsMore?: (found: T[]) => boolean): Promise<T[]> {
    this.#checkOpen();
    // A batch then ends only at 16 MiB.
    const whole = { ...command, batchSize: 2 ** 31 - 1, maxTimeMS: COMMAND_MS };
    const cursor = this.#own.runCursorCommand(whole, { session });
    try {
      let found: T[] = [];
      while (await cursor.hasNext()) {
        found = found.concat(cursor.readBufferedDocuments() as T[]);
        if (cursor.id?.isZero() || wantsMore?.(found) === false) break;
      }
      return found;
    } catch (error) {
      throw setback(error);
    } finally {
      await cursor.close();
    }
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.client.close();
  }

  async #send(db: Db, command: Document, session: ClientSession | undefined): Promise<Document> {
    this.#checkOpen();
    try {
      return checked(await db.command({ ...command, maxTimeMS: COMMAND_MS }, { session }));
    } catch (error) {
      throw setback(error);
    }
  }

  /** The driver would connect again. */
  #checkOpen(): void {
    if (this.#isClosed) throw new Error("the store is closed");
  }
}
