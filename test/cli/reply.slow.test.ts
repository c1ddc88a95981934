// Replies to the items of a list, from the terminal and the page.
import { expect, test } from "vitest";
import { folder } from "./folder.ts";
import { PRELUDE } from "./harness.ts";
import { serveIn } from "./ui/harness.ts";

const APPROVE = 'const approve = callback("approve", () => {}, { timeoutMs: 600_000 });';

test("a reply is kept until its list is known, and then refused for an item that the list does not have", async () => {
  const user = folder(`${APPROVE}
    const list = stage("list", async () => { await until("gate"); return ["x", "y", "z"]; });
    export default job("order", list.pipe(eachPar(3, approve)));`);
  const reply = (item: string) => user.stepline("reply", "job.ts", "r", "approve", "--item", item, "--input", item);
  const run = user.start("run", "job.ts", "--run-id", "r");
  await run.says(/started +list/);
  expect(await reply("0")).toMatchObject({ code: 0, stderr: expect.stringContaining("Kept the reply") });
  user.write("gate", "");

  const ui = await serveIn(user, ["job.ts"]);
  const form = () => ui.ask("jobs/order/reply?run=r&step=approve");
  await expect.poll(async () => (await form()).words).toContain("wait at approve include 1, 2");
  expect((await form()).html).toMatch(/name="item"[^>]* value="1"/);

  const why = "has no item 3: its list has 3 items, counted from 0.";
  expect(await reply("3")).toMatchObject({ code: 2, stderr: expect.stringContaining(why) });
  for (const path of ["reply/review", "reply"]) {
    const asked = await ui.post(`jobs/order/${path}`, { run: "r", step: "approve", item: "3", value: "3" });
    expect(asked).toMatchObject({ status: 422, words: expect.stringContaining(why) });
  }
  for (const item of ["1", "2"]) await reply(item);
  expect(JSON.parse((await run.ended).stdout)).toEqual([0, 1, 2]);
});

test("in a loop, a reply is kept for a round to come, and refused for an item that a round's list lacks", async () => {
  const user = folder(`import { paginate } from "stepline"; ${APPROVE}
    const fetchPage = stage("fetchPage", (at: number = 0) => ({ page: at ? ["a", "b"] : ["a"], next: at ? null : 1 }));
    export default job("order", paginate(fetchPage, eachPar(2, approve)));`);
  const reply = (round: string, item: string) =>
    user.stepline("reply", "job.ts", "r", "approve", "--round", round, "--item", item, "--input", "true");
  await user.start("run", "job.ts", "--run-id", "r").says(/for a reply/);
  expect((await reply("0", "1")).stderr).toContain("has no round 0, item 1: its list has 1 item,");
  const open = await user.stepline("reply", "job.ts", "r", "approve", "--item", "1", "--input", "true");
  expect(open).toMatchObject({ code: 2, stderr: expect.stringContaining("only if it names the round. Add --round.") });
  expect((await reply("1", "1")).stderr).toContain("Kept the reply");
});

test("a reply that comes before its list says that a resume drops it, and can then be sent again", async () => {
  const user = folder(`${APPROVE}
    const list = stage("list", async () => { await until("gate"); if (!existsSync("mended")) throw new Error("down"); return ["x"]; });
    export default job("order", list.pipe(eachPar(1, approve)));`);
  const reply = (value: string) => user.stepline("reply", "job.ts", "r", "approve", "--item", "0", "--input", value);
  const run = user.start("run", "job.ts", "--run-id", "r");
  await run.says(/started +list/);
  expect((await reply("1")).stderr).toMatch(/Kept the reply.*only for this execution/s);
  user.write("gate", "");
  await run.ended;
  user.write("mended", "");
  const resumed = user.start("resume", "job.ts", "r");
  await resumed.says(/for a reply/);
  await reply("2");
  expect(JSON.parse((await resumed.ended).stdout)).toEqual([2]);
});

test.each([
  ["follows its item through a resume", [], ["early", "late"]],
  ["is dropped when --from sets the callback aside", ["--from", "list"], ["late", "late"]],
])("an early reply %s", async (_, flags, replies) => {
  const source = (edit: string) => `${APPROVE}
    const check = stage("check", async (name: string) => { called(name); await until("gate"); if (!existsSync("mended")) throw new Error("down"); return name; });
    export default job("order", stage("list", () => ["x", "y"]).map((all) => ${edit}).pipe(eachPar(1, check.pipe(approve))));`;
  const user = folder(source("all"));
  const reply = (item: number, value: string) =>
    user.stepline("reply", "job.ts", "r", "approve", "--item", String(item), "--input", `"${value}"`);
  const run = user.start("run", "job.ts", "--run-id", "r");
  await expect.poll(() => user.calls()).toContain("x");
  expect((await reply(1, "early")).stderr).toBe('Kept the reply until run r reaches "approve".\n');
  user.write("gate", "");
  await run.ended;

  user.write("mended", "");
  user.write("job.ts", PRELUDE + source("all.toReversed()"));
  const resumed = user.start("resume", "job.ts", "r", ...flags);
  await resumed.says(/for a reply/);
  for (const [item, value] of replies.entries()) if (value === "late") await reply(item, value);
  expect(JSON.parse((await resumed.ended).stdout)).toEqual(replies);
});

test("after a reorder, an index means the item that is there now, whichever was answered there before", async () => {
  const source = (names: string) => `${APPROVE}
    const check = stage("check", async (name: string) => {
      if (name === "y" && !existsSync("mended")) throw new Error("down");
      called(name);
      if (name === "y") await until("gate");
      return name;
    });
    export default job("order", stage("list", () => 0).map(() => ${names}).pipe(eachPar(1, check.pipe(approve))));`;
  const user = folder(source('["x", "y"]'));
  const reply = (item: number, value: string) =>
    user.stepline("reply", "job.ts", "r", "approve", "--item", String(item), "--input", `"${value}"`);
  const run = user.start("run", "job.ts", "--run-id", "r");
  await run.says(/for a reply/);
  await reply(0, "for x");
  await run.ended;

  user.write("mended", "");
  user.write("job.ts", PRELUDE + source('["y", "x"]'));
  const resumed = user.start("resume", "job.ts", "r");
  await expect.poll(() => user.calls()).toContain("y");
  expect((await reply(0, "for y")).stderr).toContain("Kept the reply");
  expect((await reply(1, "again")).stderr).toContain("already been answered");
  user.write("gate", "");
  expect(JSON.parse((await resumed.ended).stdout)).toEqual(["for y", "for x"]);
});

test("an early reply stays with its item when a retry lists the items in another order", async () => {
  const user = folder(`${APPROVE}
    const list = stage("list", (_, { attempt }) => (attempt > 1 ? ["y", "x"] : ["x", "y"]));
    const check = stage("check", async (name: string) => {
      if (existsSync("gate")) return name;
      called(name);
      await until("gate");
      throw new Error("down");
    });
    export default job("order", list.pipe(eachPar(1, check.pipe(approve))).withRetry({ initialDelayMs: 1 }));`);
  const reply = (value: string) =>
    user.stepline("reply", "job.ts", "r", "approve", "--item", "0", "--input", `"${value}"`);
  const run = user.start("run", "job.ts", "--run-id", "r");
  await expect.poll(() => user.calls()).toContain("x");
  expect((await reply("for x")).stderr).toContain("Kept the reply");
  user.write("gate", "");
  await run.says(/for a reply/);
  expect((await reply("for y")).code).toBe(0);
  expect(JSON.parse((await run.ended).stdout)).toEqual(["for y", "for x"]);
});
