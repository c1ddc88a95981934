// What commands say in the less usual cases.
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { folder } from "./folder.ts";

test("status says how many kinds of error it leaves out", async () => {
  const user = folder(`export default job("daily", stage("load", (_, { processingDate }) => {
    throw new Error("x".repeat(processingDate.getUTCDate())); }), { schedule: { cron: "0 6 * * *" } });`);
  await user.stepline("backfill", "job.ts", "--start", "2026-03-01", "--end", "2026-03-12");
  expect((await user.stepline("status")).stdout).toMatch(/12 kinds of error.*and 2 more kinds of error/s);
});

test("runs says which callback a run waits at, until it has been answered", async () => {
  const user = folder(`export default job("ask", callback("approve", () => {}, { timeoutMs: 600_000 }).pipe(
    stage("ship", () => until("gate"))));`);
  const run = user.start("run", "job.ts", "--run-id", "r");
  await run.says(/for a reply/);
  const listed = async () => (await user.stepline("runs", "job.ts")).stdout;
  await expect.poll(listed).toMatch(/RUNNING.*waiting for a reply to "approve"/);
  expect((await user.stepline("reply", "job.ts", "r", "approve", "--input", "true")).code).toBe(0);
  await run.says(/started +ship/);
  expect(await listed()).toMatch(/RUNNING(?!.*waiting)/);
});

test("how to go on is the last thing that an interrupted command says", async () => {
  const user = folder(`export default job("loud", stage("load", async () => {
    if (!existsSync("fixed")) throw new Error("Broken");
    for (;;) { console.log("busy"); await delay(1); } }));`);
  for (const runId of ["a", "b"]) await user.stepline("run", "job.ts", "--run-id", runId);
  user.write("fixed", "");
  const resume = user.start("resume", "job.ts", "--status", "failed");
  await resume.says(/busy/);
  resume.process.kill("SIGINT");
  expect((await resume.ended).stderr.trimEnd().split("\n").at(-1)).toMatch(/^Interrupted/);
});

test("what cannot be the id of a kind or a refusal is refused, and an id that no run has is not", async () => {
  const user = folder('export default job("fine", stage("load", () => {}));');
  for (const [command, option] of [
    ["resume", "--kind"],
    ["resume", "--refusal"],
    ["runs", "--kind"],
  ] as const) {
    const typo = await user.stepline(command, "job.ts", option, "zzz");
    expect(typo).toMatchObject({ code: 2, stderr: expect.stringContaining("six hexadecimal digits") });
    expect((await user.stepline(command, "job.ts", option, "3698e1")).code).toBe(0);
  }
});

test("progress names an error that has no message, and the stage inside what is undone", async () => {
  const user = folder(`import { saga } from "stepline";
    const charge = stage("charge", () => [1]).withRetry().undo(stage("refund", () => {}));
    export default job("odd", saga(charge.pipe(eachPar(1, stage("ship", () => { throw new Error(); })))));`);
  const { stderr } = await user.stepline("run", "job.ts");
  expect(stderr).toMatch(/^failed +ship\[0\] Error: \(no message\)$/m);
  expect(stderr).toMatch(/^undone +charge$/m);
  expect(stderr).not.toContain("event=");
});

test("show says where to find the kinds of error and the rounds that it leaves out", async () => {
  const user = folder(`import { each, paginate } from "stepline";
  const check = stage("check", (at) => { throw new Error("x".repeat(at + 1)); });
  export default job("pages", paginate(stage("fetch", (at) => ({ page: at === 24 ? [...Array(12).keys()] : [], next: at < 24 ? at + 1 : undefined })),
    each(check, { tolerate: { count: 12 } })));`);
  await user.stepline("run", "job.ts", "--run-id", "r", "--input", "0");
  const { stdout } = await user.stepline("show", "job.ts", "r", "--round", "23");
  expect(stdout).toContain("rounds 5 to 24.");
  expect(stdout).toContain("--round N counts a stretch of rounds that includes round N.");
  expect(stdout).toContain("and 2 more kinds of error. --html lists every kind, and --json every failed item");
});

test("get says whose input it shows of a step that has not been called", async () => {
  const user = folder(`export default job("j", stage("load", () => 1).tap(() => { throw new Error("no"); }).pipe(
    stage("use", (n: number) => n)));`);
  await user.stepline("run", "job.ts", "--run-id", "r");
  expect(await user.stepline("get", "job.ts", "r", "use", "--input")).toMatchObject({
    stdout: "1\n",
    stderr: "This step has not been called. The input here is what today's code would give it.\n",
  });
});

test("the time of a resumed loop covers the rounds that it did", async () => {
  const user = folder(`import { paginate } from "stepline";
    const fetchPage = stage("fetchPage", async (at: number = 0) => {
      if (at === 1 && !existsSync("fixed")) throw new Error("Down");
      if (at === 1) { console.log("fetching"); await until("gate"); }
      return { page: at, next: at < 2 ? at + 1 : null }; });
    export default job("pages", paginate(fetchPage, stage("load", () => {})));`);
  await user.stepline("run", "job.ts", "--run-id", "r");
  user.write("fixed", "");
  const resume = user.start("resume", "job.ts", "r");
  await resume.says(/fetching/);
  await setTimeout(20);
  user.write("gate", "");
  expect((await resume.ended).stderr).toMatch(/3 rounds, [1-9]/);
});

test("progress tells of a pause once, and not by the name of its state", async () => {
  const user = folder(`import { saga } from "stepline";
    const charge = stage("charge", () => until("gate")).undo(stage("refund", () => {}));
    export default job("order", saga(stage("reserve", () => {}).pipe(sleep(1000), charge)));`);
  const run = user.start("run", "job.ts", "--run-id", "r");
  await run.says(/started +charge/);
  const stop = user.start("stop", "job.ts", "r");
  await run.says(/waiting +before the next undo or release/);
  user.write("gate", "");
  await stop.ended;
  const { stderr } = await run.ended;
  expect(stderr.match(/before the next undo/g)).toHaveLength(1);
  expect(stderr).not.toMatch(/pause in|Wind down|saga\(/);
});
