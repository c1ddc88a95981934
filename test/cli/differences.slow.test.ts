import { expect, test } from "vitest";
import { folder } from "./folder.ts";

test("invoke --diff tells of values as the code has them, and of a changed outcome in words", async () => {
  const user = folder(`
    export default job("values", stage("make", () => {
      if (existsSync("broken")) throw new Error("broken");
      const n = existsSync("edited") ? 2 : 1;
      return { m: new Map([["a", { n }], ["b", { n: 0 }]]), s: new Set([0, n]), order: new Set([n, 3 - n]), d: new Date(n),
        big: BigInt(n), u: n > 1 ? undefined : null, text: "x".repeat(500) + n + "y".repeat(500) };
    }));`);
  const diff = (runId: string, ...more: string[]) =>
    user.stepline("invoke", "job.ts", runId, "make", "--diff", ...more);
  await user.stepline("run", "job.ts", "--run-id", "good");
  user.write("edited", "");
  const around = (n: number) => `…${"x".repeat(30)}${n}${"y".repeat(89)}…`;
  expect((await diff("good")).stdout.trimEnd().split("\n")).toEqual([
    '- output.m.get("a").n: 1',
    '+ output.m.get("a").n: 2',
    "- output.s.has(1): true",
    "+ output.s.has(2): true",
    "- output.order: Set([1,2])",
    "+ output.order: Set([2,1])",
    '- output.d: Date("1970-01-01T00:00:00.001Z")',
    '+ output.d: Date("1970-01-01T00:00:00.002Z")',
    "- output.big: 1n",
    "+ output.big: 2n",
    "- output.u: null",
    "+ output.u: undefined",
    `- output.text: ${around(1)}`,
    `+ output.text: ${around(2)}`,
  ]);
  expect(JSON.parse((await diff("good", "--json")).stdout).differences.at(-1).now).toHaveLength(1001);

  user.write("broken", "");
  expect((await diff("good")).stderr).toContain("It succeeded in the run, and now fails.");
  await user.stepline("run", "job.ts", "--run-id", "bad");
  expect((await diff("bad")).stderr).toContain("It is the same as the stored result.");
  await user.paste("rm broken");
  expect((await diff("bad")).stderr).toContain("It failed in the run, and now succeeds.");
});
