// The sync is killed at seeded points, over three days in which its source keeps changing. SEED=n picks other points.
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { testJob } from "stepline/testing";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import contactSync from "../../examples/contact-sync/job.ts";
import { Folder } from "../cli/harness.ts";
import { expectInSync, serveCrm, tooManyRequests } from "../examples/services/crm.ts";
import { resetTo } from "../examples/services/database.ts";
import { ROOT } from "../pipeline/project.ts";
import { startPostgres } from "./server.ts";

const SEED = Number(process.env.SEED ?? 1);
const DAYS = ["2026-03-01", "2026-03-02", "2026-03-03"];
const KILLS_A_DAY = 4;

const database = await startPostgres();
afterAll(database.close);

/** Gives a function that draws whole numbers below a bound. */
function dice(seed: number) {
  const draws = fc.sample(fc.noBias(fc.nat()), { numRuns: 10_000, seed });
  return (bound: number) => (draws.pop() as number) % bound;
}

function refusedWith(...codes: string[]) {
  return (error: Error & { code?: string }) => void expect(codes, error.message).toContain(error.code);
}

/** A CRM that changes between runs and between pages, and now and then answers 429. */
async function restlessCrm() {
  await resetTo(database, "contact-sync");
  const { crm, close, ...settings } = await serveCrm(database);
  onTestFinished(() => void close());
  const roll = dice(SEED + 1);
  const change = () => {
    const rows = crm.rows();
    const kind = rows.length < 5 ? "insert" : ["insert", "insert", "update", "delete"][roll(4)];
    if (kind === "insert") crm.save(`c${crm.version}`);
    else crm[kind === "update" ? "save" : "delete"](rows[roll(rows.length)].id);
  };
  crm.onRequest = () => [change, () => tooManyRequests("2")][roll(6)]?.();

  /** `sync` takes a day's run to its end, and gives its output. */
  const threeDays = async (sync: (day: string) => Promise<unknown>) => {
    for (const day of DAYS) {
      const [mark, seen] = [crm.version, crm.requests.length];
      for (let count = 0; count < 20; count++) change();
      expect(await sync(day)).toMatchObject({ highWaterMark: crm.version });
      await expectInSync(database, crm);
      expect(crm.requests[seen].query).toEqual({ since: `${mark}` });
    }
  };
  return { ...settings, threeDays };
}

test("with Lambdas that die and runs that are stopped at once, each day ends with the source's rows", async () => {
  const { config, environment, threeDays } = await restlessCrm();
  const sync = await testJob(contactSync, { config, environment });
  onTestFinished(() => sync.close());
  const roll = dice(SEED);
  const kills = { died: 0, stopped: 0 };

  await threeDays(async (runId) => {
    let [left, countdown] = [2 * KILLS_A_DAY, roll(40)];
    sync.intercept.request = async (request, proceed) => {
      if (!request.functionName || left === 0 || countdown-- > 0) return proceed();
      [left, countdown] = [left - 1, roll(40)];
      const early = roll(2) ? await proceed() : undefined;
      if (left % 2) await request.killCaller().then(() => kills.died++);
      // It is refused if the run has not begun, or has just ended.
      else
        await sync.stop(runId, { now: true }).then(() => kills.stopped++, refusedWith("RunNotFound", "RunNotRunning"));
      return early ?? proceed();
    };
    for (let tries = 0; tries <= 2 * KILLS_A_DAY; tries++) {
      const outcome = await sync
        .run(undefined, { runId, processingDate: new Date(runId) })
        .catch((error) => (error.code === "RunStopped" ? sync.resume(runId) : Promise.reject(error)))
        .catch(refusedWith("StartFailed"));
      if (outcome?.output) return outcome.output;
    }
    return sync.show(runId);
  });
  expect(Math.min(kills.died, kills.stopped)).toBeGreaterThanOrEqual(DAYS.length);
});

test("with the command line killed, each day ends with the source's rows", async () => {
  const { config, environment, threeDays } = await restlessCrm();
  const folder = new Folder({ "config.json": JSON.stringify(config) });
  for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value);
  onTestFinished(() => folder.remove());
  const roll = dice(SEED);
  let kills = 0;

  await threeDays(async (day) => {
    const job = join(ROOT, "examples/contact-sync/job.ts");
    const run = ["run", job, "--run-id", day, "--date", day, "--config", "@config.json", "--skip-waits", "--json"];
    for (let count = 0; count < KILLS_A_DAY; count++) {
      const child = folder.start(...run);
      const started = (steps: number) => Promise.allSettled([child.says(new RegExp(`(?:started [^]*?){${steps}}`))]);
      const steps = 1 + roll(6);
      await started(steps);
      // Within that step, however fast the machine is.
      await Promise.race([setTimeout(roll(150)), started(steps + 1)]);
      child.process.kill("SIGKILL");
      if ((await child.ended).code === null) kills++;
    }
    const { code, stdout, stderr } = await folder.stepline(...run);
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout).output;
  });
  expect(kills).toBeGreaterThanOrEqual(2 * DAYS.length);
});
