// What is told of an item that a resume has dropped from an undone list.
import { expect, test } from "vitest";
import { folder } from "./folder.ts";
import { PRELUDE } from "./harness.ts";

const source = (seats: string) => `import { each, saga } from "stepline";
  const book = stage("book", (seat: string) => { if (seat === "b") throw new Error("full"); return seat; });
  const pay = stage("pay", () => { throw new Error("declined"); });
  const load = stage("load", () => ["a", "b", "c"]);
  export default job("trip", load.map((all) => ${seats}).pipe(saga(each(book.undo(stage("cancel", () => {}))).pipe(pay))));`;

test("its index means the item that was undone there since, and only its undo's calls count", async () => {
  const user = folder(source("all"));
  await user.stepline("run", "job.ts", "--run-id", "r");
  user.write("job.ts", PRELUDE + source('all.filter((seat) => seat !== "b")'));
  await user.stepline("resume", "job.ts", "r");
  const { stdout } = await user.stepline("get", "job.ts", "r", "cancel", "--item", "1", "--input");
  expect(JSON.parse(stdout)).toEqual({ input: "c", output: "c" });
  expect((await user.stepline("show", "job.ts", "r")).stdout).toMatch(/^book +UNDONE +3 .*\ncancel +SUCCEEDED +4 /m);
});
