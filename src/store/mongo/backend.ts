import type { Bytes } from "../../protocol/bytes.js";
import { messageOf, SetupError } from "../../protocol/status.js";
import { storeName } from "../location.js";
import {
  Conflict,
  type Backend,
  type Claims,
  type Inquiry,
  type Span,
  type Transaction,
  type View,
} from "../shared/backend.js";
import type { Values } from "../shared/gets.js";
import { Database, LATEST } from "./database.js";
import { Guards } from "./guards.js";
import { Lanes } from "./lanes.js";
import { Notices } from "./notices.js";
import { RowReader } from "./rows.js";
import { setUp } from "./schema.js";
import { Sessions } from "./sessions.js";
import { Transactions } from "./transaction.js";
import { Views } from "./views.js";

/** Servers that set up one store at the same time wait for each other, which can outlast a command's time. */
const SET_UP_TRIES = 5;

/** The driver has no variable for a password, and anyone on a machine can read a command line. */
function withPassword(url: string, password = process.env.KINDRED_MONGODB_PASSWORD): string {
  return password ? url.replace(/(?<=^[^/]+\/\/[^:/@]+)@/, () => `:${encodeURIComponent(password)}@`) : url;
}

export async function openMongo(given: string): Promise<Backend> {
  const url = withPassword(given);
  const name = storeName(url);
  let database: Database | undefined;
  try {
    database = new Database(url);
    for (let tries = 1; ; tries++) {
      try {
        await setUp(database, name);
        return new MongoBackend(database);
      } catch (error) {
        if (!(error instanceof Conflict) || tries === SET_UP_TRIES) throw error;
      }
    }
  } catch (error) {
    await database?.close();
    if (error instanceof SetupError) throw error;
    const cause = messageOf(error).replaceAll(url, name).replace(/\.$/, "");
    throw new SetupError(`Cannot open the store ${name}: ${cause}. Check the database and the URL.`);
  }
}

class MongoBackend implements Backend {
  readonly seekCost = 256;
  readonly concurrency = 2;
  readonly #lanes: Lanes;
  readonly #sessions: Sessions;
  readonly #transactions: Transactions;
  readonly #views: Views;
  /** What the primary has applied, which views rely on too. The majority's snapshot may trail it. */
  readonly #glances = new RowReader((command, wantsMore) =>
    this.database.find({ ...command, readConcern: LATEST }, undefined, wantsMore),
  );

  constructor(private readonly database: Database) {
    this.#lanes = new Lanes(database);
    this.#sessions = new Sessions(database);
    const notices = new Notices(database);
    this.#transactions = new Transactions(database, this.#lanes, this.#sessions, notices);
    this.#views = new Views(database, this.#lanes, (notice) => this.#sessions.unblock(notices.outwait(notice)));
  }

  async clock(): Promise<number> {
    const { localTime } = await this.database.runAsAdmin<{ localTime: Date }>({ hello: 1 });
    return localTime.getTime() * 1000;
  }

  glance(keys: readonly Bytes[], maxBytes: number): Promise<Values> {
    return this.#glances.get(keys, maxBytes);
  }

  view(_: Span, inquiry?: Inquiry): View {
    return this.#views.open(inquiry);
  }

  begin(claims: Claims | undefined, ahead: readonly Bytes[]): Promise<Transaction> {
    return this.#transactions.begin(new Guards(claims), ahead);
  }

  settle(floor: number): Promise<number> {
    return this.#sessions.unblock(this.#lanes.settle(floor));
  }

  async close(): Promise<void> {
    await this.#sessions.close();
    await this.database.close();
  }
}
