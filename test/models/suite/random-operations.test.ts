// Random concurrent operations, against a Map on which they run one at a time.
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect } from "vitest";
import { model, p, transaction } from "../../../src/library/index.js";
import { from, plainProperties } from "../../support/db.js";
import { ALL_MODES, fieldsOf, scenario } from "./scenario.js";

const RUNS = { seed: 20270102, numRuns: 12 };
const Plain = model("Plain", { id: "name" }, { n: p.int(), tag: p.string().nullable() });
const Unique = model("Unique", { id: "name" }, { n: p.int(), tag: p.string().unique().nullable() });

const WRITES = ["put", "insert", "update", "getOrInsert", "delete"];
const operations = (names) =>
  fc.record({
    name: fc.constantFrom(...names),
    id: fc.constantFrom("a", "b", "c"),
    n: fc.integer({ min: 1, max: 99 }),
    tag: fc.constantFrom("x", "y", null),
  });

/** Gives the entity's fields, null, or the status of a refusal. */
function perform(Model, { name, id, n, tag }) {
  const call = {
    get: () => Model.get(id),
    getBy: () => Model.getBy("tag", tag ?? "none"),
    put: () => Model.put({ id, n, tag }),
    insert: () => Model.insert({ id, n, tag }),
    update: () => Model.update(id, (old) => ({ n: old.n + n, tag })),
    getOrInsert: () => Model.getOrInsert(id, { n, tag }),
    delete: () => Model.delete(id),
  }[name];
  return call().then(
    (entity) => (entity ? fieldsOf(entity) : null),
    (error) => (["ALREADY_EXISTS", "NOT_FOUND"].includes(error.status) ? error.status : Promise.reject(error)),
  );
}

function simulate(state, isUnique, { name, id, n, tag }) {
  const old = state.get(id);
  const holder = [...state.keys()].find((other) => tag !== null && state.get(other).tag === tag);
  if (name === "get" || (name === "getOrInsert" && old)) return old ?? null;
  if (name === "getBy") return state.get(holder) ?? null;
  if (name === "update" && !old) return "NOT_FOUND";
  if (name === "delete") state.delete(id);
  else if ((name === "insert" && old) || (isUnique && holder && holder !== id)) return "ALREADY_EXISTS";
  else state.set(id, { n: name === "update" ? old.n + n : n, tag });
  return state.get(id) ?? null;
}

async function contents(raw, kind, namespaceId) {
  const { entities, ids } = await raw.query(from(kind), { partitionId: { namespaceId } });
  return new Map(entities.map((entity, i) => [ids[i], plainProperties(entity)]));
}

scenario("writes that start together end as if each had waited for the last", { cache: true }, async ({ db, raw }) => {
  let round = 0;
  const list = fc.array(operations(WRITES), { minLength: 2, maxLength: 10 });
  const property = fc.asyncProperty(list, fc.boolean(), fc.boolean(), async (list, isAtomic, cache) => {
    const [namespace, state] = [`r${round++}`, new Map()];
    const all = [...list, ...["a", "b", "c"].map((id) => ({ name: "get", id }))];
    const work = () => Promise.all(all.map((operation) => perform(Plain, operation)));
    const results = await db.run(() => (isAtomic ? transaction(work) : work()), { namespace, cache });
    expect(results).toEqual(all.map((operation) => simulate(state, false, operation)));
    expect(await contents(raw, "Plain", namespace)).toEqual(state);
  });
  await fc.assert(property, { ...RUNS, numRuns: 30 });
});

/** Whether some order of the jobs gives each its results, and leaves `end`. */
function isSerializable(state, jobs, end) {
  if (jobs.length === 0) return isDeepStrictEqual(state, end);
  return jobs.some(({ steps, ending, results }, i) => {
    const next = new Map(state);
    const expected = steps.map((step) => simulate(next, true, step));
    return (
      isDeepStrictEqual(results, expected) &&
      isSerializable(ending === "throw" ? state : next, jobs.toSpliced(i, 1), end)
    );
  });
}

const jobs = fc.oneof(
  fc.record({ steps: fc.tuple(operations([...WRITES, "get"])), ending: fc.constant("no transaction") }),
  fc.record({
    steps: fc.array(operations([...WRITES, "get", "getBy"]), { minLength: 1, maxLength: 4 }),
    ending: fc.constantFrom("commit", "commit", "throw"),
  }),
);

scenario(
  "concurrent runs are serializable, and leave exactly the claims in use",
  { ...ALL_MODES, cache: true },
  async ({ db, raw }) => {
    let round = 0;
    async function runJob({ steps, ending }) {
      let results;
      const work = async () => {
        results = [];
        for (const step of steps) results.push(await perform(Unique, step));
        if (ending === "throw") throw new Error("Rolled back.");
      };
      await (ending === "no transaction" ? work() : transaction(work)).catch((error) =>
        expect(error.message).toBe("Rolled back."),
      );
      return { steps, ending, results };
    }
    const waves = fc.array(fc.array(jobs, { minLength: 2, maxLength: 5 }), { minLength: 2, maxLength: 2 });
    const property = fc.asyncProperty(waves, async (waves) => {
      const namespace = `r${round++}`;
      let state = new Map();
      for (const wave of waves) {
        const done = await Promise.all(wave.map((job) => db.run(() => runJob(job), { namespace })));
        const [end, claims] = await Promise.all(["Unique", "Unique.tag"].map((kind) => contents(raw, kind, namespace)));
        expect(isSerializable(state, done, end), JSON.stringify([[...state], done, [...end]])).toBe(true);
        expect([...claims.keys()]).toEqual([...end.values()].flatMap(({ tag }) => (tag ? `=${tag}` : [])).sort());
        state = end;
      }
    });
    await fc.assert(property, RUNS);
  },
);
