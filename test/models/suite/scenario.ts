// Runs one test body in process and over gRPC. Either way, `raw` is an independent client of the same data.
import { fromBinary, toJson } from "@bufbuild/protobuf";
import { expect, onTestFinished, test } from "vitest";
import { open } from "../../../src/library/index.js";
import { testDatabase } from "../../../src/library/testing.js";
import { observe } from "../../../src/models/scope.js";
import { Datastore } from "../../../src/protocol/generated/full/google/datastore/v1/datastore_pb.js";
import { connect, openDb } from "../../support/db.js";

const MODES = {
  current: {},
  optimistic: { concurrencyMode: "optimistic" },
  classic: { mode: "classic" },
};
export const BOTH_MODES = { modes: ["current", "classic"] };
export const ALL_MODES = { modes: Object.keys(MODES) };
export const CLASSIC = { modes: ["classic"] };

/** Each gives the database, what controls its faults and held writes, and the independent client. */
const TRANSPORTS = {
  async "in process"(options) {
    const db = await testDatabase({ ...options, project: "demo", listen: true });
    onTestFinished(() => db.close());
    return { db, controls: db, raw: connect(db.hostPort) };
  },
  async "over gRPC"({ cache, ...options }) {
    const raw = await openDb({ ...options, store: "memory" });
    const db = await open({ host: raw.hostPort, project: "demo", cache });
    onTestFinished(() => db.close());
    return { db, controls: raw.server, raw };
  },
};
export const TRANSPORT_NAMES = Object.keys(TRANSPORTS);

export async function setUp(transport, mode = "current", options = {}) {
  const { db, controls, raw } = await TRANSPORTS[transport]({ ...MODES[mode], ...options });
  /** The stored properties, as proto3 JSON. */
  async function stored(key) {
    const { found } = await raw.call("lookup", { keys: [key] });
    return found && (found[0].entity.properties ?? {});
  }
  return { db, controls, raw, stored, mode };
}

/** `scenario(name, options?, body)`. The body runs inside `db.run`. The options are `modes`, and those of the server. */
export function scenario(name, ...rest) {
  const [{ modes = ["current"], ...options }, body] = rest.length === 1 ? [{}, ...rest] : rest;
  for (const transport of TRANSPORT_NAMES) {
    for (const mode of modes) {
      test(`${name} (${transport}${modes.length > 1 ? `, ${mode}` : ""})`, async () => {
        const context = await setUp(transport, mode, options);
        await context.db.run(() => body(context));
      });
    }
  }
}

/** The calls that `work` makes, each with its request as proto3 JSON. */
export async function requestsOf(work) {
  const calls = [];
  const call = (method, bytes, _call, _sites, send) => {
    const { input } = Datastore.method[method];
    calls.push({ method, bytes: bytes.length, request: () => toJson(input, fromBinary(input, bytes)) });
    return send();
  };
  await observe({ site() {}, cacheHit() {}, call }, work);
  return calls;
}

export const callsOf = async (work) => (await requestsOf(work)).map(({ method }) => method);

export const ids = (results) => results.map((result) => result?.id ?? null);

/** An entity's fields alone. */
export const fieldsOf = (entity) =>
  Object.fromEntries(Object.entries(entity).filter(([name]) => name !== "key" && name !== "id"));

/** `"ok"`, or the status or else the message of the error, for each promise. */
export async function outcomes(promises) {
  const settled = await Promise.allSettled(promises);
  return settled.map(({ status, reason }) => (status === "fulfilled" ? "ok" : (reason.status ?? reason.message)));
}

/** Asserts that a function throws at once, with this status and a message that holds `fragment`. */
export function throws(work, fragment, status = "INVALID_ARGUMENT") {
  expect(work).toThrow(expect.objectContaining({ status, message: expect.stringContaining(fragment) }));
}

/** A promise that stays pending until `open()` is called. */
export function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

export async function pagesOf(query, size) {
  const pages = [];
  let after;
  do {
    const { items, next } = await query.page(size, { after });
    pages.push(items);
    after = next;
  } while (after && pages.length < 1000);
  return pages;
}

export async function iterate(query) {
  const results = [];
  for await (const result of query) results.push(result);
  return results;
}
