import { expect, test } from "vitest";
import { folder } from "../folder.ts";
import { serveIn } from "./harness.ts";

test("the page has the undo steps that a stop ran for the items of a list", async () => {
  const user = folder(`
    import { saga } from "stepline";
    const hold = stage("hold", (id: string) => id).undo(stage("unhold", () => {}));
    const approve = callback("approve", () => {}, { timeoutMs: 3_600_000 });
    export default job("order", saga(eachPar(2, hold.pipe(approve))));`);
  const running = user.start("run", "job.ts", "--input", '["first", "second"]', "--run-id", "r");
  const shown = async () => (await user.stepline("show", "job.ts", "r")).stdout;
  await expect.poll(shown).toContain("item 0, item 1");
  const page = await serveIn(user, ["job.ts"]);
  expect(await page.words("jobs/order/run?run=r")).toMatch(/Waiting for a reply to .*approve.*: item 0, item 1/);
  await user.stepline("stop", "job.ts", "r");
  await running.ended;
  expect(await shown()).toMatch(/^unhold +SUCCEEDED +2 .* for 2 of 2 items$/m);
  expect(await page.words("jobs/order/run?run=r")).toContain("undo step · 2 items: 2 succeeded");
  expect(await page.words("jobs/order/step?run=r&step=unhold&item=1")).toMatch(/Input .*input.*second/);
});
