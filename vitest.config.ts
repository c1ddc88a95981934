import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import tsconfig from "./tsconfig.json" with { type: "json" };

const alias = Object.entries(tsconfig.compilerOptions.paths).map(([name, [source]]) => ({
  find: new RegExp(`^${name}$`),
  replacement: fileURLToPath(new URL(source as string, import.meta.url)),
}));

export default defineConfig({
  resolve: { alias },
  test: {
    testTimeout: 180_000,
    hookTimeout: 300_000,
    // Long enough for a busy machine, and shorter than the minute after which a sweep would hide a lost wake-up.
    expect: { poll: { timeout: 30_000 } },
    env: {
      AWS_ACCESS_KEY_ID: "test",
      AWS_SECRET_ACCESS_KEY: "test",
      AWS_REGION: "us-east-1",
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
      CDK_DISABLE_CLI_TELEMETRY: "true",
      CDK_DISABLE_VERSION_CHECK: "true",
    },
    projects: [
      { extends: true, test: { name: "browser", include: ["test/browser/**/*.test.ts"] } },
      { extends: true, test: { name: "package", include: ["test/package/**/*.test.ts"], testTimeout: 600_000 } },
      { extends: true, test: { name: "postgres", include: ["test/postgres/*.test.ts"] } },
      { extends: true, test: { name: "real-packages", include: ["test/real-packages/*.test.ts"] } },
      { extends: true, test: { name: "slow", include: ["test/**/*.slow.test.ts"] } },
      {
        extends: true,
        test: {
          name: "default",
          include: ["test/**/*.test.ts"],
          exclude: [
            "test/localstack/**",
            "test/package/**",
            "test/browser/**",
            "test/postgres/**",
            "test/real-packages/**",
            "**/*.slow.test.ts",
          ],
        },
      },
      {
        extends: true,
        test: {
          name: "localstack",
          include: ["test/localstack/**/*.test.ts"],
          fileParallelism: false,
          globalSetup: "test/localstack/harness/global-setup.ts",
          setupFiles: "test/localstack/harness/test-setup.ts",
        },
      },
    ],
  },
});
