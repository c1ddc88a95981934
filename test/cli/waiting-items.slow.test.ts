import { expect, test } from "vitest";
import { folder } from "./folder.ts";

test("show names the first items that wait for a reply, and a command that answers one", async () => {
  const user = folder(
    `export default job("asking", eachPar(7, callback("approve", () => {}, { timeoutMs: 3_600_000 })));`,
  );
  user.start("run", "job.ts", "--input", "[0,1,2,3,4,5,6]", "--run-id", "r");
  const shown = async () => (await user.stepline("show", "job.ts", "r")).stdout;
  const waits = async () => (await shown()).match(/for a reply.*/g);
  await expect.poll(waits).toEqual(['for a reply to "approve": item 0, item 1, item 2, item 3, item 4 and 2 more']);
  const line = /.* reply job.ts .*/.exec(await shown())?.[0] ?? "";
  expect((await user.paste(line.replace(/JSON$/, "true"))).code).toBe(0);
  await expect.poll(waits).toEqual(['for a reply to "approve": item 1, item 2, item 3, item 4, item 5 and 1 more']);
  expect(await shown()).toContain("approve --item 1 --input JSON");
});
