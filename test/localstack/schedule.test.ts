import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { DisableRuleCommand, EventBridgeClient, ListRulesCommand } from "@aws-sdk/client-eventbridge";
import { connect } from "stepline/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { BIN } from "../cli/harness.ts";
import { eventually, STACK_SUFFIX } from "./deployed/support.ts";
import { cdkDeploy, cdkDestroy, clientConfig, environment } from "./harness/index.ts";
import job from "./scheduled/job.ts";

const MACHINES = ["Standard", "Express"];
const DAY = 24 * 3600_000;
const today = Math.floor(Date.now() / DAY) * DAY;
const dateOf = (daysAgo: number) => new Date(today - daysAgo * DAY).toISOString().slice(0, 10);
const stack = `Schedule${STACK_SUFFIX}`;
const app = { app: "test/localstack/scheduled/app.ts", env: { STACK_NAME: stack, SCHEDULE_SINCE: dateOf(2) } };

const clientOf = (id: string) => connect(job, { stack, id, ...clientConfig() });

beforeAll(async () => {
  await cdkDeploy(app);
  for (const id of MACHINES) {
    const client = await clientOf(id);
    await eventually(() => client.output(`${dateOf(2)}T00:00Z`));
  }
  // With the ticks off, only one run's success can start the next.
  const events = new EventBridgeClient(clientConfig());
  const { Rules = [] } = await events.send(new ListRulesCommand({ NamePrefix: stack }));
  const ticks = Rules.filter(({ ScheduleExpression }) => ScheduleExpression);
  expect(ticks).toHaveLength(MACHINES.length);
  for (const { Name } of ticks) await events.send(new DisableRuleCommand({ Name }));
});
afterAll(() => cdkDestroy(app));

test.each(MACHINES)("a tick catches up three missed dates in order on %s", async (id) => {
  const client = await clientOf(id);
  const missed = [2, 1, 0];
  const outputs = await eventually(async () => {
    const found = await Promise.all(missed.map((ago) => client.output(`${dateOf(ago)}T00:00Z`)));
    expect(found).not.toContain(undefined);
    return found;
  });
  expect(outputs.map((output) => output?.window)).toEqual(
    missed.map((ago) => ({ start: new Date(dateOf(ago + 1)), end: new Date(dateOf(ago)) })),
  );
  const times = outputs.map((output) => output?.ranAt as number);
  expect(times).toEqual(times.toSorted((a, b) => a - b));
});

test.each(MACHINES)("the command line shares the deployed schedule's runs on %s", async (id) => {
  async function stepline(command: string, ...more: string[]) {
    const args = [BIN, command, "test/localstack/scheduled/job.ts", "--stack", stack, "--id", id, "--json", ...more];
    const env = { ...process.env, ...environment(), ...app.env };
    return JSON.parse((await promisify(execFile)(process.execPath, args, { env })).stdout);
  }
  expect(await stepline("catch-up")).toMatchObject({ next: { date: dateOf(-1) } });
  expect(await stepline("backfill", "--start", dateOf(3), "--end", dateOf(0))).toMatchObject({
    succeeded: 1,
    skipped: 3,
  });
});
