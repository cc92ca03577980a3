import fc from "fast-check";
import { expect, test } from "vitest";
import { advise } from "../../src/index/advice.js";
import { describeIndex } from "../../src/index/definition.js";
import { cover } from "../../src/index/matching.js";
import { index } from "./support.js";

const declared = (names, usedSuffixLengths = [], isInFile = true) => ({
  ...index("T", ...names.split(" ")),
  usedSuffixLengths,
  isInFile,
});
const dropped = (...indexes) => advise(indexes).flatMap(({ drop, index }) => (drop ? describeIndex(index) : []));

test("a large index goes if smaller ones merge, and they stay even if unused", () => {
  expect(dropped(declared("a b s", [1]), declared("a s"), declared("b s"))).toEqual(["T(a, b, s)"]);
  expect(dropped(declared("ancestor a s", [1]), declared("ancestor s"), declared("a s"))).toEqual([
    "T(ancestor, a, s)",
  ]);
});

test("it stays if a query used it in a way that the merge does not serve", () => {
  expect(dropped(declared("a b s", [1, 2]), declared("a s", [1]), declared("b s", [1]))).toEqual([]);
  expect(dropped(declared("a b -s", [1]), declared("a s", [1]), declared("b s", [1]))).toEqual([]);
});

test("of two that replace each other, one stays", () => {
  expect(dropped(declared("a b s", [1]), declared("b a s", [1]))).toHaveLength(1);
});

test("one project's indexes do not replace an index of every project", () => {
  expect(dropped(declared("a b s", [1]), declared("a s", [1], false), declared("b s", [1], false))).toEqual([]);
});

test("the built-in indexes replace a single property, and equalities alone", () => {
  expect(advise([declared("-a"), declared("a b", [0]), declared("c d"), declared("-__key__", [1])])).toMatchObject([
    { drop: true, builtInsServe: true },
    { drop: true, builtInsServe: true },
    { drop: true, builtInsServe: false, merges: [] },
    { drop: false },
  ]);
});

test("an unused index is told which merge would serve it", () => {
  const [large, ...small] = [declared("a b s"), declared("a s"), declared("b s")];
  expect(advise([large, ...small])).toMatchObject([
    { drop: true, merges: [{ need: { equalities: ["a", "b"], suffix: [{ name: "s" }] }, indexes: small }] },
    { drop: false },
    { drop: false },
  ]);
});

test("whatever was served before is served after all the advice is followed", () => {
  const need = fc
    .record({
      ancestor: fc.boolean(),
      equalities: fc.subarray(["a", "b", "c"]),
      order: fc.constantFrom(["s"], ["-s"], ["c", "s"]),
    })
    .filter(({ ancestor, equalities, order }) => ancestor || equalities.length + order.length > 1);
  const definitionOf = ({ ancestor, equalities, order }) => ({ ...index("T", ...equalities, ...order), ancestor });
  let drops = 0;
  fc.assert(
    fc.property(
      fc.array(need, { maxLength: 14, size: "max" }),
      fc.array(need, { maxLength: 10 }),
      (shapes, queries) => {
        const indexes = shapes.map((shape) => ({ ...definitionOf(shape), usedSuffixLengths: [], isInFile: true }));
        const served = queries
          .map(({ ancestor, equalities, order }) => ({
            kind: "T",
            ancestor,
            equalities,
            suffix: index("T", ...order).columns,
          }))
          .filter((query) => !cover(query, indexes).missing);
        for (const query of served) {
          for (const used of cover(query, indexes).used) used.usedSuffixLengths.push(query.suffix.length);
        }
        const verdicts = advise(indexes);
        const kept = verdicts.flatMap(({ drop, index }) => (drop ? [] : index));
        for (const query of served) expect(cover(query, kept).missing).toBeUndefined();
        drops += verdicts.filter(({ drop, index }) => drop && index.usedSuffixLengths.length > 0).length;
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
  expect(drops).toBeGreaterThan(50);
});
