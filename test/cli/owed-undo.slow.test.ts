// Trying an undo or release step that a run owes and has not come to.
import { expect, test } from "vitest";
import { folder } from "./folder.ts";

const STEPS = `import { each, saga, withResource } from "stepline";
  const load = stage("load", () => ["a", "b", "c", "d"]);
  const book = stage("book", (seat: string) => { if (seat === "c") throw new Error("full"); return seat + "1"; });
  const cancel = stage("cancel", (given: unknown, { idempotencyKey }) => {
    if (JSON.stringify(given).includes("b1") && !existsSync("mended")) throw new Error("down");
    called(JSON.stringify([given, idempotencyKey]));
  });`;

test.each([
  ["an undo", "book.undo(cancel)", { input: "a", output: "a1" }],
  ["a stage after a map in an undo", 'book.undo(pass().map((work: any) => "no " + work.output).pipe(cancel))', "no a1"],
])("%s that is owed gets the input and the key that the resume gives it", async (_, body, input) => {
  const user = folder(
    `import { pass } from "stepline"; ${STEPS} export default job("trip", load.pipe(saga(each(${body}))));`,
  );
  const command = (name: string, ...more: string[]) => user.stepline(name, "job.ts", "r", ...more);
  await user.stepline("run", "job.ts", "--run-id", "r");
  expect(JSON.parse((await command("get", "cancel", "--item", "0", "--input")).stdout)).toEqual(input);
  expect((await command("get", "cancel", "--item", "3", "--input")).stderr).toContain("has no input");
  expect((await command("invoke", "cancel", "--item", "0")).code).toBe(0);
  const tried = user.calls().at(-1);
  user.write("mended", "");
  await command("resume");
  expect(user.calls().filter((call) => call === tried)).toHaveLength(2);
});

test("a release that is owed gets its resource", async () => {
  const user = folder(`${STEPS}
    const seat = (name: string) => stage("pick " + name, () => name);
    const [open, close] = [stage("open", () => "door"), stage("close", (door: string) => door + " shut")];
    export default job("trip", withResource(open, seat("b").pipe(saga(book.undo(cancel).pipe(seat("c"), book))), close));`);
  await user.stepline("run", "job.ts", "--run-id", "r");
  expect((await user.stepline("invoke", "job.ts", "r", "close")).stdout).toBe('"door shut"\n');
});
