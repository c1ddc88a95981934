import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folder } from "./folder.ts";

const STEP = `
import { sequence } from "stepline";
const step = (name: string) => stage(name, (_: unknown) => {
  if (name === "check" && existsSync("broken")) throw new Error("Down.");
  called(name);
  return 1;
});`;
const LOAD = `${STEP}
export default job("etl", sequence(step("charge"), step("load"), step("check")), { schedule: { cron: "0 6 * * *", since: "2026-03-01" } });`;

const commandsIn = (text: string) => text.match(/(?<=^ +)node \S+ resume .*/gm) ?? [];
const flagsIn = (text: string) => commandsIn(text).map((command) => / --(from|accept) .*/.exec(command)?.[0].trim());

test("a refusal gives a command for each problem and for all, whichever command meets it", async () => {
  const user = folder(LOAD, { broken: "" });
  const [runId, catchUp] = ["2026-03-01T06:00Z", ["catch-up", "job.ts", "--now", "2026-03-01T12:00Z"]];
  await user.stepline(...catchUp, "--config", '{ "db": { "host": "a" } }');
  rmSync(join(user.path, "broken"));
  user.write("job.ts", user.read("job.ts").replace('step("charge"),', 'step("chargeCard"), step("drop old"),'));
  const bundles = readdirSync(join(user.path, ".stepline/bundles"));

  const dry = await user.stepline("resume", "job.ts", runId, "--dry-run", "--config", '{ "db": { "host": "b" } }');
  expect(dry.code).toBe(1);
  expect(dry.stdout).toMatch(/^drop old +refused.*\nload +reused +It has finished.\ncheck +run +Its last call/m);
  expect(dry.stdout).toContain("The config has changed at $.db.host.");
  const partly = await user.stepline(
    "resume",
    "job.ts",
    runId,
    "--dry-run",
    "--json",
    "--from",
    "charge",
    "--accept",
    "chargeCard",
  );
  expect(partly.code).toBe(1);
  expect(JSON.parse(partly.stdout)).toMatchObject({
    problems: [{ step: "drop old" }],
    waitsFor: [],
    changedConfigKeys: [],
  });
  expect(readdirSync(join(user.path, ".stepline/bundles"))).toEqual(bundles);

  const refused = await user.stepline("resume", "job.ts", runId);
  expect(refused.code).toBe(2);
  const flags = flagsIn(refused.stderr);
  expect(flags).toEqual(flagsIn(dry.stdout));
  expect(flags).toEqual(expect.arrayContaining(["--from charge", "--accept 'drop old'"]));
  const backfill = ["backfill", "job.ts", "--start", "2026-03-01", "--end", "2026-03-01"];
  for (const command of [catchUp, backfill, ["run", "job.ts", "--run-id", runId]]) {
    expect(flagsIn((await user.stepline(...command)).stderr)).toEqual(flags);
  }
  const shown = await user.stepline("show", "job.ts", runId);
  expect(flagsIn(shown.stdout)).toEqual(flags);
  expect((await user.stepline("runs", "job.ts")).stdout).toContain("resume refused; check: Down.");
  expect(user.calls()).toEqual(["charge", "load"]);

  expect((await user.paste(commandsIn(refused.stderr).at(-1) as string)).code).toBe(0);
  expect(user.calls().slice(2)).toEqual(["chargeCard", "drop old", "check"]);
  expect((await user.stepline("show", "job.ts", runId)).stdout).toContain('Execution 2 accepted "drop old"');
});

const TOLERANT = `
const send = stage("send", (n: number) => {
  if (n === 2 && existsSync("broken")) throw new Error("Bounced.");
  called("send " + n);
  return n;
});
const count = stage("count", ({ succeeded }) => succeeded.length);
export default job("mail", eachPar(2, send, { tolerate: { count: 1 } }).pipe(count));`;

test("repair tries only the failed items again", async () => {
  const user = folder(TOLERANT, { broken: "" });
  expect((await user.stepline("run", "job.ts", "--run-id", "r", "--input", "[1, 2, 3]")).stdout).toBe("2\n");
  rmSync(join(user.path, "broken"));
  const { stdout } = await user.stepline("repair", "job.ts", "r", "--dry-run");
  expect(stdout).toMatch(/^send +run .* 2 items would be reused.\ncount +run/m);
  expect((await user.stepline("repair", "job.ts", "r")).stdout).toBe("3\n");
  expect(user.calls().slice(2)).toEqual(["send 2"]);
  expect((await user.stepline("repair", "job.ts", "r")).stderr).toContain("has no failed item to repair");
});

const CRASHING = `
const send = stage("send", async (n: number) => {
  await (n === 1 ? until("crashed") : delay(100));
  if (existsSync("crashed")) return n;
  appendFileSync("crashed", "");
  process.exit(1);
});
export default job("mail", eachPar(2, send));`;

test("show and its page count the calls that a crash of their shared Lambda cut short", async () => {
  const user = folder(CRASHING);
  expect((await user.stepline("run", "job.ts", "--run-id", "r", "--input", "[1, 2]")).code).toBe(0);
  expect((await user.stepline("show", "job.ts", "r")).stdout).toContain("2 of 2 items, 2 calls cut short");
  await user.stepline("show", "job.ts", "r", "--html", "r.html");
  expect(user.read("r.html")).toContain("2 calls cut short");
});
