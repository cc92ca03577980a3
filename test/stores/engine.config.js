// The engine's own tests, through two servers on each shared store.
import { defineConfig } from "vitest/config";
import stores from "./vitest.config.js";

export default defineConfig({
  test: {
    ...stores.test,
    include: [
      "test/transactions/{anomalies,history,lifecycle,locks,read-time}.test.ts",
      "test/query/{model,metadata}.test.ts",
      "test/writes/{commit,conflicts,lookup}.test.ts",
      "test/data/round-trip.test.ts",
    ],
    // The other tests in those files need no store of their own.
    testNamePattern: "postgres|mongo",
    testTimeout: 180_000,
    env: { ...stores.test.env, KINDRED_ON_SHARED_STORES: "1" },
  },
  ssr: stores.ssr,
});
