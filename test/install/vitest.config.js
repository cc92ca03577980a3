import { defineConfig } from "vitest/config";

// These checks install from the npm registry, so they are not part of `npm test`.
export default defineConfig({
  test: {
    include: ["test/install/*.check.ts"],
    testTimeout: 120_000,
    hookTimeout: 900_000,
  },
});
