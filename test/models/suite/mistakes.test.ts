import { expect } from "vitest";
import { counter, gql, model, p, transaction, UnknownOutcomeError } from "../../../src/library/index.js";
import { refused } from "../../support/db.js";
import { scenario, throws } from "./scenario.js";

const Item = model("Item", { id: "name" }, { n: p.int().indexed().default(0) });

scenario("an option that is misspelt is refused by name", async ({ db }) => {
  const calls = {
    cursor: () => Item.query().page(1, { cursor: "x" }),
    cahce: () => Item.get("a", { cahce: false }),
    retry: () => transaction(() => {}, { retry: 3 }),
    tenant: () => db.run(() => {}, { tenant: "acme" }),
  };
  for (const [name, call] of Object.entries(calls)) await refused(call(), `'${name}'`, "FAILED_PRECONDITION");
  throws(() => p.text({ compress: true }), "'compress'", "FAILED_PRECONDITION");
  throws(() => p.struct({ a: p.int() }, { embed: true }), "'embed'", "FAILED_PRECONDITION");
  throws(() => counter("Likes", { shard: 3 }), "'shard'", "FAILED_PRECONDITION");
});

scenario("a server's refusal has the frame of the code that awaited it", async ({ controls }) => {
  const calls = [
    ["lookup", () => Item.get("a")],
    ["lookup", () => Item.getMany(["a", "b"])],
    ["commit", () => Item.put({ id: "a" })],
    ["commit", () => Item.putMany([{ id: "a" }, { id: "b" }])],
    ["lookup", () => Item.update("a", { n: 1 })],
    ["commit", () => Item.delete("a")],
    ["runQuery", () => Item.query().all()],
    ["runAggregationQuery", () => Item.query().count()],
    ["runQuery", () => gql`SELECT * FROM Item`],
    ["commit", () => transaction(() => Item.put({ id: "a" }))],
    ["commit", () => counter("Likes").add("a")],
  ];
  async function theCaller(call) {
    await call();
  }
  await Item.query().count();
  for (const [method, call] of calls) {
    controls.injectFault({ effect: "timeout", method });
    const { status, stack } = await theCaller(call).catch((error) => error);
    expect([status, stack.match(/theCaller/g)?.length], String(call)).toEqual(["DEADLINE_EXCEEDED", 1]);
  }
});

scenario("each caller of a batch gets an error of its own", async ({ controls }) => {
  async function first() {
    await Item.put({ id: "a" });
  }
  async function second() {
    await Item.put({ id: "b" });
  }
  controls.injectFault({ effect: "errorAfterCommit" });
  const errors = await Promise.all([first, second].map((caller) => caller().catch((error) => error)));
  expect(errors.map(({ stack }) => stack.match(/async (first|second)/g))).toEqual([["async first"], ["async second"]]);
  for (const error of errors) {
    expect(error).toBeInstanceOf(UnknownOutcomeError);
    expect(error).toMatchObject({ name: "UnknownOutcomeError", status: "UNAVAILABLE", cause: errors[0].cause });
  }
});
