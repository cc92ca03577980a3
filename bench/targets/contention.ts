import { CommitRequest_Mode as Mode } from "../../src/protocol/generated/full/google/datastore/v1/datastore_pb.js";
import type { Entity } from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import type { Client, Output } from "../client/client.js";
import { attempt, Refusal } from "../failure.js";
import { committing, update, upsert } from "../load/data.js";
import type { Operation, Workload } from "../load/workload.js";
import { expectSame } from "../model/expect.js";
import { entityWith, integerValue, rootKey } from "../model/item.js";
import { times } from "../model/random.js";
import { kindred } from "../servers/contenders.js";
import { withServers, type Server } from "../servers/server.js";
import type { Settings } from "../settings.js";
import { comparePair, judge, type Finding } from "./finding.js";

const CLIENTS = 16;
/** A client that has not won by then is starved, and its refusal counts. */
const PATIENCE_MS = 60_000;

const countIn = (reply: Output<"lookup">): number => Number(reply.found[0]?.entity?.properties.count?.valueType.value);

/** One entity, and clients that increment it. They retry at once, with no back-off. */
class Counter {
  commits = 0;
  aborts = 0;
  readonly #key;

  /** @param namesPrevious Whether a retry gives `previous_transaction`. */
  constructor(
    id: number,
    private readonly namesPrevious: boolean,
  ) {
    this.#key = rootKey("Counter", id);
  }

  async workload(server: Server, clients: number): Promise<Workload> {
    await committing(server.client, [upsert(this.#holding(0))])();
    return {
      lanes: times(clients, () => [this.#incrementing(server.connect())]),
      audit: async () => {
        expectSame("The total", countIn(await server.client.call("lookup", { keys: [this.#key] })), this.commits);
      },
    };
  }

  #holding(count: number): Entity {
    return entityWith(this.#key, { count: integerValue(count) });
  }

  #incrementing(client: Client): Operation {
    return async () => {
      const deadline = performance.now() + PATIENCE_MS;
      for (let previousTransaction: Uint8Array | undefined; ; this.aborts++) {
        const { transaction } = await client.call("beginTransaction", {
          transactionOptions: { mode: { case: "readWrite", value: { previousTransaction } } },
        });
        const failure = await attempt(() => this.#increment(client, transaction));
        if (!failure) break;
        if (!(failure instanceof Refusal && failure.status === "ABORTED") || performance.now() > deadline)
          throw failure;
        // As Google's clients do. The transaction may be over already, so a refusal means nothing.
        await attempt(() => client.call("rollback", { transaction }));
        if (this.namesPrevious) previousTransaction = transaction;
      }
      this.commits++;
      // The audit of the total is the check.
      return () => {};
    };
  }

  async #increment(client: Client, transaction: Uint8Array): Promise<void> {
    const selector = { case: "transaction", value: transaction } as const;
    const count = countIn(
      await client.call("lookup", { keys: [this.#key], readOptions: { consistencyType: selector } }),
    );
    expectSame("Whether the counter holds an integer", Number.isInteger(count), true);
    const mutations = [update(this.#holding(count + 1))];
    await client.call("commit", { mode: Mode.TRANSACTIONAL, transactionSelector: selector, mutations });
  }
}

async function contend(subject: string, server: Server, namesPrevious: boolean, settings: Settings): Promise<Finding> {
  const [crowded, lonely] = [new Counter(1, namesPrevious), new Counter(2, namesPrevious)];
  const [many, one] = await comparePair(
    { server, prepare: () => crowded.workload(server, CLIENTS) },
    { server, prepare: () => lonely.workload(server, 1) },
    settings,
  );
  return judge(
    `${subject}, ${namesPrevious ? "with" : "without"} previous_transaction`,
    [
      [`${CLIENTS} clients`, many.rate, "/s"],
      ["1 client", one.rate, "/s"],
      ["p99", many.p99Ms, "ms"],
      ["exact total", crowded.commits, "commits"],
      ["after", crowded.aborts, "aborts"],
    ],
    "at least",
    0.25,
  );
}

export async function* contention(settings: Settings): AsyncIterable<Finding> {
  for (const store of settings.stores) {
    for (const mode of ["pessimistic", "optimistic"]) {
      for (const namesPrevious of [true, false]) {
        yield await withServers(settings.transport, async (start) => {
          const server = await start(kindred(store, settings, "--concurrency-mode", mode));
          return contend(`${store}, ${mode}`, server, namesPrevious, settings);
        });
      }
    }
  }
}
