import { defineConfig } from "vitest/config";

// These checks need Chromium, so they are not part of `npm test`.
export default defineConfig({
  test: {
    include: ["test/browser/*.check.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000 } },
  },
});
