// The models' benchmark at a tiny size. No figure is judged here.
import { expect, test } from "vitest";
import { JOBS, SHAPE_JOBS } from "../../bench/models/jobs.js";
import { product } from "../../bench/models/library.js";
import { SHAPES } from "../../bench/models/shapes.js";
import { Runner } from "../../bench/load/runner.js";

/** A library on a Map. */
function library(read = (found) => found, write = (stored, given) => stored.set(given.id, given)) {
  const stored = new Map();
  const get = async (id) => read(stored.get(id) ?? product(id));
  const getBatch = (ids) => Promise.all(ids.map(get));
  const putBatch = async (products) => products.forEach((given) => write(stored, given));
  const inCategory = (name) => getBatch(Array.from({ length: 1000 }, (_, i) => name.split("-")[1] * 1000 + i + 1));
  return { get, getBatch, getEach: getBatch, put: (one) => putBatch([one]), putBatch, inCategory, productOf: (x) => x };
}

test.each(JOBS)("$subject tells a right answer from a changed value or a lost write", async ({ subject, workload }) => {
  const verify = (library) => new Runner(workload(library, 2), undefined).verify();
  await verify(library());
  const faulty = subject.startsWith("put")
    ? library(undefined, () => {})
    : library(({ id, values }) => ({ id, values: { ...values, created: new Date(0) } }));
  await expect(verify(faulty)).rejects.toThrow("other products");
});

test.each(SHAPE_JOBS)("$subject tells a right answer from a wrong one", async ({ workload }) => {
  const verify = (read) =>
    new Runner(workload({ putShape: async () => {}, getShape: async (shape) => read(shape) }, 2), undefined).verify();
  await verify((shape) => SHAPES[shape]);
  await expect(verify(() => ({}))).rejects.toThrow("It gives another");
});
