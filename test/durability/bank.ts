// A workload whose state shows any lost or half-applied commit. Each transfer changes two accounts and inserts a
// receipt, in one transaction, so the receipts must explain the balances exactly.
import { expect, onTestFinished } from "vitest";
import { connect, entity, from, idOf, key, plainProperties, range, unindexed, upsert, where } from "../support/db.js";
import { runKindred, startKindred } from "../support/process.js";

const ACCOUNTS = range(40).map((i) => i + 1);
const CLIENTS = 8;

const account = (id, balance) => upsert(key("Account", id), { balance, branch: id % 2 });
const rowsOf = (entities) => entities.map((entity) => ({ id: idOf(entity), ...plainProperties(entity) }));

/** Runs the command on a folder, until the test ends at the latest. */
export async function serve(folder, ...flags) {
  const kindred = await startKindred(["--store", folder, ...flags], { cwd: folder });
  onTestFinished(() => kindred.stop("SIGKILL"));
  return { ...kindred, db: connect(kindred.hostPort) };
}

export async function expectCleanCheck({ hostPort }) {
  expect(await runKindred(["check", "--host-port", hostPort])).toMatchObject({ status: 0 });
}

/** What the clients have been told, across any number of servers. */
export class Bank {
  /** The number of each acknowledged transfer, by its receipt's id. */
  receipts = new Map();
  #ids = [];
  #attempts = 0;

  async open(db) {
    await db.commit(ACCOUNTS.map((id) => account(id, 0)));
    // This builds the composite index, so that all later writes have to keep it up.
    await this.audit(db);
  }

  async transfer(db) {
    const number = ++this.#attempts;
    const [payer, payee] = [number % 20, 20 + (number % 19)].map((i) => ACCOUNTS[i]);
    const amount = (number % 97) + 1;
    const keys = [payer, payee].map((id) => key("Account", id));
    const { found, transaction } = await db.call("lookup", { keys, readOptions: { newTransaction: {} } });
    const accounts = rowsOf(found.map(({ entity }) => entity));
    const receipt = entity(key("Receipt"), {
      number,
      payer,
      payee,
      amount,
      memo: unindexed(String(number).repeat(50)),
    });
    const { mutationResults } = await db.commit(
      [
        { insert: receipt },
        ...accounts.map(({ id, balance }) => account(id, balance + (id === payer ? -amount : amount))),
      ],
      transaction,
    );
    const id = idOf(mutationResults[0]);
    this.#ids.push(id);
    this.receipts.set(id, number);
    // Unlike an entity's, this id leaves no trace but in the counter.
    if (number % 4 === 0)
      this.#ids.push(idOf({ key: (await db.call("allocateIds", { keys: [key("Receipt")] })).keys[0] }));
  }

  /** Calls `atCount` after that many transfers. Clients go on until they fail; gives their errors. */
  transferUntilFailure(db, count, atCount) {
    let done = 0;
    const client = async () => {
      for (;;) {
        try {
          await this.transfer(db);
        } catch (error) {
          if (error.status === "ABORTED") continue;
          return error;
        }
        if (++done === count) atCount();
      }
    };
    return Promise.all(range(CLIENTS).map(client));
  }

  async audit(db) {
    const receipts = rowsOf((await db.query(from("Receipt"))).entities);
    const stored = new Map(receipts.map(({ id, number }) => [id, number]));
    const lost = [...this.receipts].filter(([id, number]) => stored.get(id) !== number);
    expect(lost, "acknowledged transfers that are gone").toEqual([]);
    expect(new Set(this.#ids).size, "distinct ids").toBe(this.#ids.length);

    const balances = new Map(ACCOUNTS.map((id) => [id, 0]));
    for (const { payer, payee, amount } of receipts) {
      balances.set(payer, balances.get(payer) - amount).set(payee, balances.get(payee) + amount);
    }
    const { found } = await db.call("lookup", { keys: ACCOUNTS.map((id) => key("Account", id)) });
    const accounts = rowsOf(found.map(({ entity }) => entity)).sort((a, b) => a.balance - b.balance || a.id - b.id);
    expect(new Map(accounts.map(({ id, balance }) => [id, balance])), "balances").toEqual(balances);

    // A projection reads the index alone, so it shows a stale row or a missing one.
    const project = async (filter) =>
      rowsOf((await db.query(from("Account", { filter, select: ["balance"], order: ["balance"] }))).entities);
    const projected = (rows) => rows.map(({ id, balance }) => ({ id, balance }));
    expect(await project(), "built-in index").toEqual(projected(accounts));
    expect(await project(where("branch", "=", 1)), "composite index").toEqual(
      projected(accounts.filter(({ branch }) => branch === 1)),
    );
  }
}
