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

test("a changed item is taken by its place only if that is certain, and otherwise from where it has moved to", async () => {
  const rows = (edit: string) => `
    const load = stage("load", () => ["1", "2", "3,5"].map((sum, at) => ({ id: "abc"[at], at, sum })));
    const save = stage("save", (row: any) => { called(row.id); if (!Number(row.sum)) throw new Error("bad"); return row.id; });
    const fix = (row: any) => ({ ...row, sum: Number(row.sum.replace(",", ".")) });
    export default job("rows", load.map((all) => ${edit}).pipe(eachPar(1, save)));`;
  const user = folder(rows("all"));
  const invoke = (...more: string[]) => user.stepline("invoke", "job.ts", "r", "save", "--recompute", ...more);
  await user.stepline("run", "job.ts", "--run-id", "r");
  user.write("job.ts", PRELUDE + rows("all.map(fix)"));
  expect((await invoke()).stdout).toBe('"c"\n');

  for (const edit of [
    "all.map(fix).reverse()",
    "all.map(fix).reverse().map((row, at) => ({ ...row, at }))",
    "[fix(all[2]), all[0]]",
  ]) {
    user.write("job.ts", PRELUDE + rows(edit));
    const offered = /not certain.*\n {2}0: \{"id":"c".*--moved-to INDEX/s;
    expect(await invoke()).toMatchObject({ code: 2, stderr: expect.stringMatching(offered) });
  }
  for (const other of ["1", "7"])
    expect((await invoke("--moved-to", other)).stderr).toContain("cannot be what was item 2");
  expect((await invoke("--moved-to", "0")).stdout).toBe('"c"\n');
  expect(JSON.parse((await user.stepline("get", "job.ts", "r", "save", "--moved-to", "0")).stdout).sum).toBe(3.5);
  expect(user.calls()).toEqual(["a", "b", "c", "c", "c"]);
});
