import { defineConfig } from "vitest/config";

export default defineConfig({
  // The package's own name leads to src, so that a test which also imports from there has one copy of each class.
  ssr: { resolve: { conditions: ["kindred-source", "node"] } },
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Google's clients look for credentials at a metadata address unless they are told not to.
    env: {
      METADATA_SERVER_DETECTION: "none",
      NO_GCE_CHECK: "true",
      GCE_METADATA_HOST: "127.0.0.1:9",
      GCE_METADATA_IP: "127.0.0.1:9",
      GOOGLE_APPLICATION_CREDENTIALS: "",
      GOOGLE_CLOUD_PROJECT: "demo",
    },
  },
});
