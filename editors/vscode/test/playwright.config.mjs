import { defineConfig } from "@playwright/test";

// Every wait is for something to be seen, so long limits cost nothing on a quick machine.
export default defineConfig({
  workers: 1,
  timeout: 180_000,
  expect: { timeout: 45_000 },
  maxFailures: 3,
  reporter: "list",
  outputDir: "../../../target/ci/vscode/results",
});
