// What a dry run and the page say that a resume would do.
import { expect, test } from "vitest";
import { folder } from "./folder.ts";
import { serveIn } from "./ui/harness.ts";

const source = (first: string, options = "{}") => `
const list = stage("list", () => [0, 1, 2, 3]);
const charge = stage("charge", (n: number) => { if (n === 3) throw new Error("Declined"); });
export default job("orders", ${first}list, eachPar(1, charge, ${options}), stage("report", () => {})));`;
const START = 'stage("open", () => {}).pipe(';

test("the terminal and the page both say when finished work would run again", async () => {
  const user = folder(source(START));
  for (const runId of ["a", "b"]) await user.stepline("run", "job.ts", "--run-id", runId);
  const ui = await serveIn(user, ["job.ts"]);
  async function reviews(...from: string[]) {
    const flags = ["--dry-run", ...from.flatMap((stage) => ["--from", stage])];
    const query = from.map((stage) => `&from=${stage}`).join("");
    return {
      many: [
        (await user.stepline("resume", "job.ts", "a", "b", ...flags)).stdout,
        await ui.words(`jobs/orders/resume-many/review?all=failed${query}`),
      ],
      one: [
        (await user.stepline("resume", "job.ts", "a", ...flags)).stdout,
        await ui.words(`jobs/orders/resume/review?run=a${query}`),
      ],
    };
  }

  const plain = await reviews();
  for (const text of plain.many) expect(text).toMatch(/runs charge \(1 item\), report/i);
  for (const text of [...plain.many, ...plain.one]) expect(text).not.toContain("run again");

  const again = await reviews("list");
  for (const text of again.many) {
    expect(text).toMatch(/runs list, charge \(4 items\), report/i);
    expect(text).toContain("Finished work would run again in 2 runs.");
    expect(text).not.toContain("from its finished work");
  }
  for (const text of [...again.many, ...again.one])
    expect(text).toContain("Finished work would run again: list, charge (3 items).");
});

test("a repair repeats what depends on a failed item, and not the items that succeeded", async () => {
  const user = folder(source(START, "{ tolerate: { count: 1 } }"));
  await user.stepline("run", "job.ts", "--run-id", "a");
  const { stdout } = await user.stepline("repair", "job.ts", "a", "--dry-run");
  expect(stdout).toContain("Finished work would run again: report.");
});

test("the rounds of a loop are called rounds", async () => {
  const user = folder(`import { loop } from "stepline";
    const next = stage("next", (n: number = 0) => { if (n === 2) throw new Error("Down"); return n + 1; });
    export default job("counting", loop(next, { until: (n: number) => n > 3, maxRounds: 9 }));`);
  await user.stepline("run", "job.ts", "--run-id", "a");
  expect((await user.stepline("plan", "job.ts")).stdout).toContain("runs next (1 round)");
  const dryRun = async (...more: string[]) =>
    (await user.stepline("resume", "job.ts", "a", "--dry-run", ...more)).stdout;
  expect(await dryRun()).toContain("2 rounds would be reused");
  expect(await dryRun("--from", "next")).toContain("Finished work would run again: next (2 rounds).");
});
