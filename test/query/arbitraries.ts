// Random entities and valid queries. Values come from small pools, so that filters match and orders tie.
import fc from "fast-check";
import { and, embedded, entity, from, key, or, under, unindexed, value, where } from "../support/db.js";

const ROOTS = [key("Box", 1), key("Box", "a"), key("Item", 2)];
const IDS = [-5, 1, 2, 255, 256, 2n ** 63n - 1n, "a", "a\0", "ab", "b", "\uffff", "😀"];
const NAMES = ["a", "b", "list", "mix", "in.x"];

const small = fc.integer({ min: 0, max: 3 });
const mixed = fc.constantFrom(
  ...[null, -(2n ** 63n), -1, 1, 2, 2n ** 63n - 1n, true, false, "", "\x01", "a", "a\0", "ab", "\uffff", "😀"],
  ...[-1.5, 2.5, Infinity, NaN, { doubleValue: 2 }, { blobValue: "YQ==" }, { blobValue: "/w==" }],
  ...[{ timestampValue: "1970-01-01T00:00:00.000002Z" }, { geoPointValue: { latitude: -1, longitude: 2 } }, ROOTS[0]],
);
const scalar = (name) => (name === "mix" ? mixed : name === "list" ? fc.integer({ min: 0, max: 6 }) : small);

export const keys = fc
  .tuple(
    fc.constantFrom(key(), key(), ...ROOTS),
    fc.constantFrom("Item", "Item", "Item", "Box"),
    fc.constantFrom(...IDS),
  )
  .map(([parent, kind, id]) => ({ path: [...parent.path, ...key(kind, id).path] }));

const sometimesHidden = (values) => fc.oneof({ arbitrary: values, weight: 9 }, values.map(unindexed));
const listOf = (values, maxLength) => fc.array(sometimesHidden(values), { maxLength });
const mostly = (usual, rare) => fc.oneof({ arbitrary: usual, weight: 6 }, rare);
const inner = small.map((x) => embedded({ x }));
/** Two of these multiply into more rows than an automatic index keeps for one entity. */
const long = fc.integer({ min: -15, max: 0 }).map((start) => Array.from({ length: 24 }, (_, i) => start + i));

export const entities = fc
  .tuple(
    keys,
    fc.oneof(
      {
        weight: 30,
        arbitrary: fc.record({
          a: mostly(sometimesHidden(small), listOf(small, 2)),
          b: sometimesHidden(small),
          list: listOf(scalar("list"), 4),
          mix: mostly(mixed, listOf(mixed, 3)),
          in: mostly(inner, fc.array(inner, { maxLength: 2 })),
        }),
      },
      { weight: 1, arbitrary: fc.record({ a: long, b: small, list: long, mix: mixed }) },
    ),
    fc.constantFrom("", "", "", "a", "b", "list", "mix", "in"),
  )
  .map(([key, properties, absent]) =>
    entity(key, Object.fromEntries(Object.entries(properties).filter(([name]) => name !== absent))),
  );

/** Builds a query step by step, within the rules of the mode. */
export const queries = (classic) =>
  fc.gen().map((g) => {
    const pick = (...choices) => g(fc.constantFrom, ...choices);
    const chance = (percent) => g(fc.noBias, fc.nat(99)) < percent;
    const some = (names, max) => g(fc.shuffledSubarray, names, { maxLength: Math.min(max, names.length) });
    const operand = (name) => (name === "__key__" ? g(() => keys) : g(scalar, name));
    const operands = (name) => [operand(name), operand(name), operand(name)].slice(pick(0, 1, 2));
    const isKindless = chance(4);
    const names = isKindless ? [] : NAMES;
    const [ranged, equal] = [new Set(), new Set()];
    const rangeable = some([...names, "__key__"], classic ? 1 : 2);
    let negation = classic ? "" : pick("", "", "!=", "NOT_IN");
    const mayBranch = !classic && negation !== "NOT_IN";
    let lists = 0;

    const condition = () => {
      if (rangeable.length > 0 && chance(50)) {
        const name = pick(...rangeable);
        const op = negation || pick("<", "<=", ">", ">=");
        negation = "";
        ranged.add(name);
        return where(name, op, op === "NOT_IN" ? operands(name) : operand(name));
      }
      const name = isKindless || chance(4) ? "__key__" : pick(...names);
      equal.add(name);
      return mayBranch && chance(30) && lists++ < 2
        ? where(name, "IN", operands(name))
        : where(name, "=", operand(name));
    };
    const filters = Array.from({ length: pick(0, 1, 1, 2, 2, 3) }, condition);
    if (mayBranch && chance(20)) filters.push(or(condition(), and(condition(), condition())));
    if (chance(25)) filters.push(under(pick(...ROOTS)));

    const free = names.filter((name) => !equal.has(name));
    const select = pick([], [], ["__key__"], some(free, 2), some(free, 2));
    let sorted = isKindless ? [] : some([...names, "__key__"], 2);
    if (sorted.length > 0 && ranged.size > 0) sorted = [...new Set([pick(...ranged), ...sorted])];
    let distinct = [];
    if (!isKindless && chance(20)) {
      const leading = sorted.length > 0 ? sorted : classic && ranged.size > 0 ? [...ranged] : some(names, 2);
      distinct = leading.slice(0, pick(1, 2));
    }
    return from(isKindless ? undefined : "Item", {
      filter: filters.length > 0 ? and(...filters) : undefined,
      order: sorted.map((name) => pick("", "-") + name),
      select,
      distinct,
    });
  });

export const values = fc.oneof(
  mixed.map(value),
  fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map(value),
  fc.double().map((n) => ({ doubleValue: Number.isFinite(n) ? n : String(n) })),
  fc.string({ unit: "binary", maxLength: 3 }).map(value),
  fc
    .array(fc.constantFrom(0, 1, 2, 3, 97, 254, 255), { maxLength: 4 })
    .map((x) => ({ blobValue: Buffer.from(x).toString("base64") })),
  fc
    .date({ min: new Date("0001-01-01"), max: new Date("9999-12-31"), noInvalidDate: true })
    .map((d) => ({ timestampValue: d.toJSON() })),
  fc
    .record({ latitude: fc.integer({ min: -1, max: 1 }), longitude: fc.double({ min: -180, max: 180, noNaN: true }) })
    .map((p) => ({ geoPointValue: { ...p } })),
  fc
    .tuple(keys, fc.constantFrom("demo", "demo-2"), fc.constantFrom("", "n"))
    .map(([{ path }, projectId, namespaceId]) => value({ path, partitionId: { projectId, namespaceId } })),
);
