// Failures on demand, so that users can test how their programs cope.
import { toBytes, type Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import { DATASTORE_METHODS, type DatastoreMethod } from "../protocol/datastore.js";
import { invalidArgument, StatusError } from "../protocol/status.js";
import type { Context } from "./context.js";

const EFFECTS = ["abort", "timeout", "errorAfterCommit"] as const;

export interface Fault {
  /**
   * `abort` answers ABORTED and `timeout` DEADLINE_EXCEEDED, and neither does anything. `errorAfterCommit` carries the
   * commit out, and then answers UNAVAILABLE.
   */
  readonly effect: (typeof EFFECTS)[number];
  /** By default `commit`. */
  readonly method?: DatastoreMethod;
  /** Only calls that name this kind in a key or a structured query. */
  readonly kind?: string;
  readonly project?: string;
  /** How many calls it hits. By default 1. */
  readonly count?: number;
}

export class Faults {
  #pending: { readonly fault: Fault; remaining: number }[] = [];

  constructor(private readonly context: Context) {}

  get isEmpty(): boolean {
    return this.#pending.length === 0;
  }

  /** Takes untrusted input. */
  add(fault: Fault): void {
    if (this.context.store.durable) {
      throw new StatusError("FAILED_PRECONDITION", "Faults can be injected only into a server with --store memory.");
    }
    const { effect, method = "commit", kind = "", project = "", count = 1, ...rest } = fault;
    const [unknown] = Object.keys(rest);
    if (unknown) throw invalidArgument(`A fault has no field ${JSON.stringify(unknown)}.`);
    if (!EFFECTS.includes(effect)) throw invalidArgument(`A fault's effect must be one of ${EFFECTS.join(", ")}.`);
    if (!DATASTORE_METHODS.includes(method))
      throw invalidArgument(`A fault's method must be one of ${DATASTORE_METHODS.join(", ")}.`);
    if (effect === "errorAfterCommit" && method !== "commit")
      throw invalidArgument("Only a commit can have errorAfterCommit.");
    if (typeof kind !== "string" || typeof project !== "string")
      throw invalidArgument("A fault's kind and project must be strings.");
    if (!Number.isInteger(count) || count < 1) throw invalidArgument("A fault's count must be a positive integer.");
    this.#pending.push({ fault: { effect, method, kind, project }, remaining: count });
  }

  clear(): void {
    this.#pending = [];
  }

  /** Carries out a call, unless a fault says otherwise. */
  async intercept(
    method: DatastoreMethod,
    request: Uint8Array,
    call: Call,
    carryOut: () => Promise<Bytes>,
  ): Promise<Bytes> {
    const { subjectOf } = await import("./fault-subject.js");
    const { database, kinds, transaction } = subjectOf(method, request, call);
    const hit = this.#pending.find(
      ({ fault }) =>
        fault.method === method &&
        (!fault.kind || kinds.includes(fault.kind)) &&
        (!fault.project || fault.project === database.projectId),
    );
    if (!hit) return carryOut();
    if (--hit.remaining === 0) this.#pending = this.#pending.filter((other) => other !== hit);

    const { effect } = hit.fault;
    if (effect === "errorAfterCommit") {
      await carryOut();
      throw new StatusError("UNAVAILABLE", "Injected fault: the outcome of the commit is unknown.");
    }
    const { transactions } = this.context;
    const open = transaction && (await transactions.find(database, toBytes(transaction)));
    if (open && method === "commit") await transactions.end(open);
    else if (open && effect === "abort") transactions.abort(open);
    if (effect === "abort") throw transactions.contention("Injected fault. ");
    throw new StatusError("DEADLINE_EXCEEDED", "Injected fault: the call timed out.");
  }
}
