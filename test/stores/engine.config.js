// The engine's own tests, through two servers on each shared store.
import { defineConfig } from "vitest/config";
import stores from "./vitest.config.js";

const ON_BOTH = ["test/transactions/{anomalies,history,locks}.test.ts", "test/query/model.test.ts"];
/** These test the engine rather than a back end. */
const ON_POSTGRES = [
  "test/transactions/{lifecycle,read-time}.test.ts",
  "test/query/metadata.test.ts",
  "test/writes/{commit,conflicts,lookup}.test.ts",
  "test/data/round-trip.test.ts",
];

const names = process.env.KINDRED_STORES?.split(",") ?? ["postgres", "mongo"];

const project = (name, include) => ({
  ssr: stores.ssr,
  test: {
    name,
    include,
    fileParallelism: false,
    testTimeout: 600_000,
    hookTimeout: 120_000,
    env: {
      ...stores.test.env,
      KINDRED_STORES: name,
      KINDRED_ON_SHARED_STORES: "1",
    },
  },
});

export default defineConfig({
  test: {
    globalSetup: stores.test.globalSetup,
    // The other tests in those files need no store of their own.
    testNamePattern: "postgres|mongo",
    projects: names.map((name) => project(name, name === "postgres" ? [...ON_BOTH, ...ON_POSTGRES] : ON_BOTH)),
  },
});
