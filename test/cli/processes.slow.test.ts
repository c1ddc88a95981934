import { expect, test } from "vitest";
import { folder } from "./folder.ts";

const HELD = `
const first = stage("first", () => { called("first"); return 1; });
const held = stage("held", async (n: number) => { called("held"); await until("go"); return n + 1; });
export default job("held", first.pipe(held));`;

test("a second process waits for the first, while runs and show answer at once", async () => {
  const user = folder(HELD);
  const one = user.start("run", "job.ts", "--run-id", "one");
  await one.says(/started +held/);
  const two = user.start("run", "job.ts", "--run-id", "two");
  await two.says(/Waiting for the other stepline process/);

  expect((await user.stepline("runs", "job.ts")).stdout).toMatch(/^one +RUNNING/m);
  expect((await user.stepline("show", "job.ts", "one")).stdout).toMatch(/first +SUCCEEDED.*\nheld +RUNNING/);
  user.write("go", "");
  expect(await Promise.all([one.ended, two.ended])).toMatchObject([
    { code: 0, stdout: "2\n" },
    { code: 0, stdout: "2\n" },
  ]);
});

test("Ctrl-C leaves a run that the printed command resumes", async () => {
  const user = folder(HELD);
  const child = user.start("run", "job.ts");
  await child.says(/started +held/);
  child.process.kill("SIGINT");
  const [, command] = await child.says(/was interrupted. Resume it with:\n(.*)\n/);
  expect(await child.ended).toMatchObject({ code: 130, stdout: "" });

  user.write("go", "");
  expect(await user.paste(command as string)).toMatchObject({ code: 0, stdout: "2\n" });
  expect(user.calls().filter((name) => name === "first")).toHaveLength(1);
});

test("another process stops a run, which then goes on only when resumed", async () => {
  const user = folder(HELD);
  const child = user.start("run", "job.ts", "--run-id", "r", "--json");
  await child.says(/started +held/);
  expect((await user.stepline("stop", "job.ts", "r")).code).toBe(0);
  await child.says(/Run r was stopped/);
  user.write("go", "");
  const { code, stdout } = await child.ended;
  expect([code, JSON.parse(stdout).status]).toEqual([1, "STOPPED"]);

  expect(await user.stepline("run", "job.ts", "--run-id", "r")).toMatchObject({ code: 2 });
  expect(await user.stepline("resume", "job.ts", "r")).toMatchObject({ code: 0, stdout: "2\n" });
  expect(user.calls()).toEqual(["first", "held"]);
});

test("on virtual time a sleep is skipped, but each item's callback waits for its reply", async () => {
  const user = folder(`
const ask = callback<number, string>("ask", () => {}, { timeoutMs: 3_600_000 });
export default job("asks", stage("list", () => [1, 2]).pipe(sleep(86_400_000), eachPar(2, ask)));`);
  const child = user.start("run", "job.ts", "--run-id", "r", "--skip-waits", "--json");
  const [, first] = await child.says(/ask\[0\] for a reply: (.*) JSON\n/);
  const [, second] = await child.says(/ask\[1\] for a reply: (.*) JSON\n/);

  const vague = await user.stepline("reply", "job.ts", "r", "ask", "--input", '"?"');
  expect(vague).toMatchObject({ code: 2, stderr: expect.stringContaining("waiting in 2 places") });
  expect((await user.paste(`${second} '"no"'`)).code).toBe(0);
  expect((await user.paste(`${second} '"again"'`)).stderr).toContain("already been answered");
  expect((await user.paste(`${first} '"yes"'`)).code).toBe(0);
  expect(JSON.parse((await child.ended).stdout).output).toEqual(["yes", "no"]);
});

test("a failure is reported at once, and the stage beside it still stores its result", async () => {
  const user = folder(`
const slow = stage("slow", async () => { called("slow"); await until("go"); return 1; });
const quick = stage("quick", async () => { await until("calls.log"); if (!existsSync("go")) throw new Error("no"); return 2; });
export default job("beside", allPar(slow, quick));`);
  const child = user.start("run", "job.ts", "--run-id", "r");
  await child.says(/Run r failed in "quick"/);
  user.write("go", "");
  expect((await child.ended).code).toBe(1);
  expect(JSON.parse((await user.stepline("resume", "job.ts", "r")).stdout)).toEqual([1, 2]);
  expect(user.calls()).toEqual(["slow"]);
});

test("--watch runs again on each save, and outlives a syntax error in an imported file", async () => {
  const user = folder('import { word } from "./word.ts"; export default job("w", stage("say", () => word));', {
    "word.ts": "export const word = ;",
  });
  const child = user.start("run", "job.ts", "--watch");
  await child.says(/word\.ts:1:21[\s\S]*Watching/);
  user.write("word.ts", 'export const word = "one";');
  await child.says(/succeeded.*\nWatching/);
  user.write("word.ts", 'export const word = "two";');
  await child.says(/two/, "stdout");
  expect(child.stdout).toBe("one\ntwo\n");
});

test("a run that was killed lasted until its last stage began", async () => {
  const user = folder(HELD);
  const child = user.start("run", "job.ts", "--run-id", "r");
  await child.says(/started +held/);
  const live = await user.stepline("runs", "job.ts", "--json");
  child.process.kill("SIGKILL");
  await child.ended;
  const [{ status, startedAt, endedAt }] = JSON.parse((await user.stepline("runs", "job.ts", "--json")).stdout);
  expect([JSON.parse(live.stdout)[0].status, status]).toEqual(["RUNNING", "FAILED"]);
  expect(Date.parse(endedAt)).toBeGreaterThan(Date.parse(startedAt));
});

test("a signal can come before the first run, and show and runs say which one a run waits for", async () => {
  const user = folder(`
const paid = waitFor<number, string>("paid", { key: (id) => id, timeoutMs: 3_600_000 });
export default job("orders", paid, { concurrency: { limit: 1 } });`);
  const signal = (...args: string[]) => user.stepline("signal", "job.ts", ...args);
  expect(await signal("paid", "early", "--input", "1")).toMatchObject({ code: 0 });
  expect((await signal("paid", "early", "--input", "2")).stderr).toContain("that one stands");
  expect(await signal("payed", "early")).toMatchObject({ code: 2, stderr: expect.stringContaining('"paid"') });
  expect(await user.stepline("run", "job.ts", "--input", '"early"')).toMatchObject({ code: 0, stdout: "1\n" });

  // A run that is killed while it holds the place holds up nobody.
  const killed = user.start("run", "job.ts", "--input", '"never"');
  await killed.says(/Waiting for the signal with the key "never"/);
  killed.process.kill("SIGKILL");
  const child = user.start("run", "job.ts", "--run-id", "r", "--input", '"order 7"');
  await child.says(/Waiting for the signal with the key "order 7"/);
  expect((await user.stepline("runs", "job.ts")).stdout).toMatch(
    /RUNNING.*waiting for signal "paid" with the key "order 7"/,
  );
  const [, line] = /Send a signal with:\n(.*) JSON/.exec((await user.stepline("show", "job.ts", "r")).stdout);
  expect((await user.paste(`${line} 3`)).code).toBe(0);
  expect(await child.ended).toMatchObject({ code: 0, stdout: "3\n" });
});
