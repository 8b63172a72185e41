import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** These replace modules of Node's, and so each needs a process of its own. */
const MOCKING = ["test/http/public-http.test.ts", "test/storage/bucket.test.ts"];
const common = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  // Every core is busy already, so the collector's own threads would only add work.
  execArgv: ["--single-threaded-gc"],
};

export default defineConfig({
  test: {
    globalSetup: "test/support/build.ts",
    // Many of these tests wait on other processes, which would leave a core idle.
    maxWorkers: availableParallelism() + 1,
    projects: [
      // Loading the source afresh for each file would take longer than most files' tests.
      { test: { name: "shared", include: ["test/**/*.test.ts"], exclude: MOCKING, isolate: false, ...common } },
      { test: { name: "isolated", include: MOCKING, ...common } },
    ],
  },
});
