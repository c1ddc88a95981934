// --recompute for a step that has others before it.
import { expect, test } from "vitest";
import { folder } from "./folder.ts";
import { PRELUDE } from "./harness.ts";

const STEPS = `
import { saga } from "stepline";
const load = stage("load", () => ["1", "2,5"]);
const check = stage("check", (text: string) => text);
const hold = stage("hold", (text: string) => text).undo(stage("unhold", () => { if (existsSync("down")) throw new Error("down"); }));
const charge = stage("charge", (text: string) => { if (!Number(text)) throw new Error("bad " + text); return Number(text); });
const fix = (text: string) => text.replace(",", ".");`;
const source = (pipeline: string) => `${STEPS}\nexport default job("billing", ${pipeline});`;

test.each([
  [
    "a saga for each item",
    (items: string, held: string) =>
      `load.map((all) => ${items}).pipe(eachPar(1, check.pipe(saga(hold.map((text) => ${held}).pipe(charge)))))`,
  ],
  [
    "a saga around the list",
    (items: string, held: string) =>
      `saga(load.map((all) => ${items}).pipe(eachPar(1, check.pipe(hold.map((text) => ${held}), charge))))`,
  ],
])("a fix is tried after undone steps, and one before an earlier stage leads there: %s", async (_, pipeline) => {
  const user = folder(source(pipeline("all", "text")));
  const edit = (items: string, held: string) => user.write("job.ts", PRELUDE + source(pipeline(items, held)));
  const recomputed = (command: string) => user.stepline(command, "job.ts", "r", "charge", "--recompute");
  await user.stepline("run", "job.ts", "--run-id", "r");
  expect((await recomputed("invoke")).stderr).toContain("the same input that it had");

  edit("all", "fix(text)");
  expect(await recomputed("invoke")).toMatchObject({ code: 0, stdout: "2.5\n" });

  edit("all.map(fix)", "text");
  for (const command of ["invoke", "get"]) {
    const { code, stderr } = await recomputed(command);
    expect([code, stderr]).toEqual([2, expect.stringContaining('gives "check" (item 1) an input that it has not had')]);
    expect((await user.paste(/.* --recompute$/m.exec(stderr)?.[0] ?? "")).stdout).toBe('"2.5"\n');
  }

  user.write("down", "");
  const { code, stderr } = await user.stepline("invoke", "job.ts", "r", "unhold", "--item", "1");
  expect([code, stderr]).toEqual([1, expect.not.stringContaining("--recompute")]);
});

test("a branch beside the step is no earlier stage", async () => {
  const pipeline = (first: string) =>
    `load.map((all) => all[1]).pipe(allPar(stage("id", (text: string) => text).map(${first}).pipe(check), stage("wait", async (text: string) => { await delay(1000); return text; }).pipe(charge)))`;
  const user = folder(source(pipeline("(text) => text")));
  await user.stepline("run", "job.ts", "--run-id", "r");
  user.write("job.ts", PRELUDE + source(pipeline("fix")));
  expect((await user.stepline("get", "job.ts", "r", "charge", "--recompute")).stdout).toBe('"2,5"\n');
});
