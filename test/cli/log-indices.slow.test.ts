// What --item and --round mean to `logs`, with a step and without.
import { expect, test } from "vitest";
import { folder } from "./folder.ts";
import { PRELUDE } from "./harness.ts";

const SAY = `const say = (name: string) => stage(name, (value: any, { log }) => (log("said"), value));`;

async function logsOf(user: ReturnType<typeof folder>, flags: string): Promise<string[] | string> {
  const { code, stdout, stderr } = await user.stepline("logs", "job.ts", "r", ...flags.split(" "));
  return code === 0 ? (stdout.match(/\S+(?=: said)/g) ?? []) : stderr;
}

test("--item counts items wherever a step has them, and --round rounds", async () => {
  const user = folder(`import { each, paginate } from "stepline"; ${SAY}
    const fetchPage = say("fetch").map((at) => ({ page: [0, 1, 2, 3].slice(at), next: at < 1 ? at + 1 : undefined }));
    export default job("j", each(say("first")).map(() => 0).pipe(paginate(fetchPage, each(say("save")))));`);
  await user.stepline("run", "job.ts", "--run-id", "r", "--input", "[0, 1]");
  expect(await logsOf(user, "--item 1")).toEqual(["first[1]", "save[0][1]", "save[1][1]"]);
  expect(await logsOf(user, "--item 3")).toEqual(["save[0][3]"]);
  expect(await logsOf(user, "--round 1 --item 1")).toEqual(["save[1][1]"]);
  expect(await logsOf(user, "--item 4")).toContain("has no item 4: its longest list has items 0 to 3.");
  expect(await logsOf(user, "--round 1 --item 3")).toContain("has no round 1, item 3: its list has items 0 to 2.");
  // Where there are too few lists for it, it counts rounds too.
  expect(await logsOf(user, "--item 1.2")).toEqual(["save[1][2]"]);
  expect(await logsOf(user, "fetch --item 1")).toEqual(["fetch[1]"]);
});

test("without a step too, an item is followed when a resume moves it", async () => {
  const source = (order: string) => `import { each } from "stepline"; ${SAY}
    const check = stage("check", (word, { log }) => (log("said", { word }), word))
      .map((word, { log }) => { log("mapped", { word }); if (word === "b" && !existsSync("fixed")) throw new Error("no"); });
    export default job("j", say("load").map((words) => ${order}).pipe(each(check)));`;
  const user = folder(source("words"));
  await user.stepline("run", "job.ts", "--run-id", "r", "--input", '["a", "b"]');
  user.write("fixed", "");
  user.write("job.ts", PRELUDE + source("words.toReversed()"));
  await user.stepline("resume", "job.ts", "r");
  const lines = async (item: string) => (await user.stepline("logs", "job.ts", "r", "--item", item)).stdout;
  expect(await lines("0")).toMatch(/check\[0\]: said word="b".*map after check\[0\]: mapped word="b"/s);
  expect(await lines("0")).not.toContain('word="a"');
});

test("a refusal says what is wrong with the indices", async () => {
  const user = folder(`import { each } from "stepline"; ${SAY}
    const fail = stage("fail", () => { throw new Error("no"); });
    export default job("j", say("parse").pipe(each(say("quote")), fail, each(say("late"))));`);
  await user.stepline("run", "job.ts", "--run-id", "r", "--input", "[0, 1]");
  expect(await logsOf(user, "parse --item 0")).toContain('no item 0: "parse" is in no list or loop.');
  expect(await logsOf(user, "quote --item 1.0")).toContain('no item 1.0: "quote" is in only one list or loop.');
  expect(await logsOf(user, "--item 1.0")).toContain("no item 1.0: its deepest step is in only one list or loop.");
  expect(await logsOf(user, "late --item 0")).toContain("no item 0: that list has not begun.");
});
