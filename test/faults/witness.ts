// The history checker has to know what became of every commit. So each also inserts a mark, whose name is its own. After
// a commit that was not answered, inserting that mark again either finds that it was applied, or makes sure it never is.
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { timestampOf } from "../transactions/model.js";
import { entity, from, idOf, key, plainProperties } from "../support/db.js";

const PATIENCE_MS = 120_000;

/** Repeats a call for as long as it is UNAVAILABLE, as clients do. */
export async function insist(call) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(50)) {
    try {
      return await call();
    } catch (error) {
      if (error.status !== "UNAVAILABLE" || Date.now() > deadline) throw error;
    }
  }
}

export class Witness {
  /** The names of the marks, by what the clients were told. */
  acknowledged = [];
  aborted = [];
  unanswered = [];
  /** Those of the unanswered that turned out to be applied. */
  appliedUnanswered = [];
  #marks = 0;

  /** A client for `recordHistory`. A commit that was lost on the way seems to it to have been aborted. */
  clientOn(db) {
    const call = (method, request) =>
      method === "commit" && request.mutations.length > 0
        ? this.#commit(db, request)
        : insist(() => db.call(method, request)).catch((error) => {
            // The call that ended the transaction may have been carried out twice.
            if (!["commit", "rollback"].includes(method) || error.status !== "INVALID_ARGUMENT") throw error;
            if (method === "commit") throw lost();
          });
    return {
      call,
      commit: (mutations) => call("commit", { mode: "NON_TRANSACTIONAL", mutations }),
      begin: async (transactionOptions) => (await call("beginTransaction", { transactionOptions })).transaction,
    };
  }

  async #commit(db, request) {
    const name = `m${++this.#marks}`;
    const mark = (applied) => ({ insert: entity(key("Mark", name), { applied }) });
    try {
      const reply = await db.call("commit", { ...request, mutations: [...request.mutations, mark(true)] });
      this.acknowledged.push(name);
      return reply;
    } catch (error) {
      if (error.status === "ABORTED") this.aborted.push(name);
      if (error.status !== "UNAVAILABLE") throw error;
    }
    this.unanswered.push(name);
    await insist(() => db.commit([mark(false)])).catch((error) => expect(error.status).toBe("ALREADY_EXISTS"));
    const [found] = (await insist(() => db.call("lookup", { keys: [key("Mark", name)] }))).found;
    if (!plainProperties(found.entity).applied) throw lost();
    this.appliedUnanswered.push(name);
    return { commitTime: timestampOf(Number(found.version)), mutationResults: [{ version: found.version }] };
  }

  async audit(db) {
    const { entities } = await db.query(from("Mark"));
    const applied = new Set(entities.filter((mark) => plainProperties(mark).applied).map(idOf));
    const gone = [...this.acknowledged, ...this.appliedUnanswered].filter((name) => !applied.has(name));
    expect(gone, "acknowledged commits that are gone").toEqual([]);
    const ghosts = this.aborted.filter((name) => applied.has(name));
    expect(ghosts, "aborted commits that were applied").toEqual([]);
  }
}

const lost = () => Object.assign(new Error("The commit was lost."), { status: "ABORTED" });
