import type { Bytes } from "../../protocol/bytes.js";
import { messageOf, SetupError } from "../../protocol/status.js";
import { storeName } from "../location.js";
import { Conflict, type Backend, type Claims, type Transaction, type View } from "../shared/backend.js";
import { Database } from "./database.js";
import { Guards } from "./guards.js";
import { Lanes } from "./lanes.js";
import { setUp } from "./schema.js";
import { Sessions } from "./sessions.js";
import { Transactions } from "./transaction.js";
import { Views } from "./views.js";

/** Servers that set up one store at the same time wait for each other, which can outlast a command's time. */
const SET_UP_TRIES = 5;

export async function openMongo(url: string): Promise<Backend> {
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

  constructor(private readonly database: Database) {
    this.#lanes = new Lanes(database);
    this.#sessions = new Sessions(database);
    this.#transactions = new Transactions(database, this.#lanes, this.#sessions);
    this.#views = new Views(database, this.#lanes);
  }

  async clock(): Promise<number> {
    const { localTime } = await this.database.runAsAdmin<{ localTime: Date }>({ hello: 1 });
    return localTime.getTime() * 1000;
  }

  view(): View {
    return this.#views.open();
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
