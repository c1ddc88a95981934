import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { builtPackage } from "../cli/build.ts";

it("the construct loads no AWS client, which synthesis has no use for", () => {
  const script = 'require("./dist/cdk.cjs"); console.log(Object.keys(require.cache).join("\\n"))';
  const loaded = String(execFileSync(process.execPath, ["-e", script], { cwd: builtPackage() })).split("\n");
  expect(loaded.some((file) => file.includes("aws-cdk-lib"))).toBe(true);
  expect(loaded.filter((file) => /@aws-sdk|@smithy/.test(file))).toEqual([]);
});
