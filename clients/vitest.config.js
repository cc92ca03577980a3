import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["clients/**/*.test.js"],
    reporters: ["verbose"],
    // A test here is a whole suite in another language, and the first run downloads and compiles its client.
    testTimeout: 900_000,
  },
});
