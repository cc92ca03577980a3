// Runs a script of calls against a real server. A line is `[ACTOR:] COMMAND [-> OUTCOME]`:
//
//   put Account:ann balance=10
//   t1: begin
//   t1: get Account:ann            -> balance=10
//   w: put Account:ann balance=99  -> waits
//   t1: commit
//   w: await                       -> ok
//
// After `begin`, an actor reads in its transaction and keeps its writes for `commit`, as clients do. A line without an
// outcome must succeed. An error is written as its status, then any part of its message. `waits` leaves the call
// running, for the actor's `await` or `cancel`. Queries are GQL, in which keys are written as they are here.
import { setTimeout as sleep } from "node:timers/promises";
import { InterceptingCall, status } from "@grpc/grpc-js";
import { expect } from "vitest";
import { entity, idOf, key, openDb, plainProperties } from "../support/db.js";

export const MODES = {
  pessimistic: { concurrencyMode: "pessimistic" },
  optimistic: { concurrencyMode: "optimistic" },
  classic: { mode: "classic" },
};

/** Longer than a test may take, so that a wait which should not happen cannot pass for an abort. */
export const NO_TIMEOUT = { lockTimeout: 270 };

const KEY = /\b[A-Z]\w*:\w+(?:\/\w+:\w+)*/g;
const parseKey = (text) => key(...text.split(/[/:]/).map((part) => (/^\d+$/.test(part) ? Number(part) : part)));
const gqlKey = (text) => `KEY(${text.replace(/(\w+):(\w+)/g, "$1, '$2'").replaceAll("/", ", ")})`;

const parseProperties = (words) =>
  Object.fromEntries(words.map((word) => word.split("=")).map(([name, text]) => [name, parseValue(text)]));
const parseValue = (text) => (text.includes(",") ? text.split(",").map(parseValue) : isNaN(text) ? text : Number(text));

const showProperties = (entity) =>
  Object.entries(plainProperties(entity))
    .map((pair) => pair.join("="))
    .join(" ");
const showEntity = (entity) => idOf(entity) + (entity.properties ? `(${showProperties(entity)})` : "");

/** Its public methods are the commands. Each gives its outcome, or nothing for `ok`. */
class Actor {
  #db;
  #actors;
  /** How its next call names its transaction. */
  #selector;
  #mutations = [];
  #wire;
  #deadline;

  constructor(db, actors) {
    this.#db = db;
    this.#actors = actors;
  }

  /** `begin [read-only] [retrying ACTOR] [lazily | single-use]` */
  async begin(...words) {
    const previous = words.includes("retrying") ? this.#actors.get(words[words.indexOf("retrying") + 1]) : undefined;
    const options = words.includes("read-only")
      ? { readOnly: {} }
      : { readWrite: { previousTransaction: previous && previous.#selector.transaction } };
    this.#mutations = [];
    if (words.includes("lazily")) this.#selector = { newTransaction: options };
    else if (words.includes("single-use")) this.#selector = { singleUseTransaction: options };
    else this.#selector = { transaction: await this.#db.begin(options) };
  }

  async commit() {
    await this.#call("commit", { ...this.#selector, mutations: this.#mutations });
  }

  async rollback() {
    await this.#call("rollback", this.#selector);
  }

  put = (path, ...words) => this.#write({ upsert: entity(parseKey(path), parseProperties(words)) });
  insert = (path, ...words) => this.#write({ insert: entity(parseKey(path), parseProperties(words)) });
  update = (path, ...words) => this.#write({ update: entity(parseKey(path), parseProperties(words)) });
  delete = (path) => this.#write({ delete: parseKey(path) });

  /** `get KEY [eventual]` */
  async get(path, consistency) {
    const { found } = await this.#read("lookup", { keys: [parseKey(path)] }, consistency);
    return found ? showProperties(found[0].entity) : "missing";
  }

  /** `select GQL [eventual | strong]` */
  async select(...words) {
    const consistency = /^(eventual|strong)$/.test(words.at(-1)) ? words.pop() : undefined;
    const request = {
      gqlQuery: { queryString: `select ${words.join(" ").replace(KEY, gqlKey)}`, allowLiterals: true },
    };
    if (words[0].includes("(")) {
      const { batch } = await this.#read("runAggregationQuery", request, consistency);
      return Object.values(plainProperties({ properties: batch.aggregationResults[0].aggregateProperties })).join(" ");
    }
    const { batch } = await this.#read("runQuery", request, consistency);
    return batch.entityResults?.map(({ entity }) => showEntity(entity)).join(" ") ?? "nothing";
  }

  /** `within MILLISECONDS COMMAND` gives the command's call a deadline. */
  within(milliseconds, command, ...words) {
    this.#deadline = Date.now() + Number(milliseconds);
    return this[command](...words);
  }

  await = () => this.waiting;

  cancel() {
    this.#wire.cancelWithStatus(status.CANCELLED, "Cancelled by the script.");
    return this.waiting;
  }

  hold = () => this.#db.server.holdWrites();
  release = () => this.#db.server.releaseWrites();
  reset = () => this.#db.server.reset();

  /** `fault effect=abort count=2` */
  fault = (...words) => this.#db.server.injectFault(parseProperties(words));

  async #write(mutation) {
    if (this.#selector) this.#mutations.push(mutation);
    else await this.#call("commit", { mode: "NON_TRANSACTIONAL", mutations: [mutation] });
  }

  async #read(method, request, consistency) {
    const readOptions = this.#selector ?? { readConsistency: consistency?.toUpperCase() };
    const reply = await this.#call(method, { ...request, readOptions });
    if (reply.transaction) this.#selector = { transaction: reply.transaction };
    return reply;
  }

  #call(method, request) {
    const interceptors = [(options, next) => (this.#wire = new InterceptingCall(next(options)))];
    const deadline = this.#deadline;
    this.#deadline = undefined;
    return this.#db.call(method, request, { interceptors, deadline });
  }
}

/** Starts a server. Gives a function that runs a script on it; actors live on from one script to the next. */
export async function openStage(options) {
  const db = await openDb({ ...NO_TIMEOUT, ...options });
  const actors = new Map();

  async function runLine(line) {
    const [, name = "", text, expected] = /^(?:(\w+): )?(.*?)(?:\s+-> (.*))?$/.exec(line);
    if (!actors.has(name)) actors.set(name, new Actor(db, actors));
    const actor = actors.get(name);
    const [command, ...words] = text.split(/\s+/);
    let outcome = (async () => actor[command](...words))();
    if (expected === "waits") {
      (actor.waiting = outcome).catch(() => {});
      // By the end of a later call's round trip, the server has had this one.
      outcome = Promise.race([outcome, db.call("allocateIds").then(() => sleep(20, "waits"))]);
    }
    const [, error, fragment = ""] = /^([A-Z_]+)(?: (.*))?$/.exec(expected ?? "") ?? [];
    const actual = await outcome.then(
      (result) => (expected === undefined ? undefined : (result ?? "ok")),
      ({ status, message }) =>
        error && status === error && message.includes(fragment) ? expected : `${status} ${message}`,
    );
    expect(actual, line).toBe(expected);
  }

  async function run(script) {
    const lines = script.split("\n").map((line) => line.replace(/#.*/, "").trim());
    for (const line of lines) if (line) await runLine(line);
  }
  return Object.assign(run, { db });
}

/** Gives a template tag that runs its script on a server of its own. */
export function scripts(options) {
  return async (...template) => (await openStage(options))(String.raw(...template));
}
