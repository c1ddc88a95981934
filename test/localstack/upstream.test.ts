import { DisableRuleCommand, EventBridgeClient, ListRulesCommand } from "@aws-sdk/client-eventbridge";
import { connect } from "stepline/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { CURSOR } from "../../lib/client/schedule/cursor.ts";
import { Notes } from "../../lib/client/schedule/notes.ts";
import { eventually, STACK_SUFFIX } from "./deployed/support.ts";
import { cdkDeploy, cdkDestroy, clientConfig } from "./harness/index.ts";
import { daily, hourly } from "./upstream/jobs.ts";

const stack = `Upstream${STACK_SUFFIX}`;
const app = { app: "test/localstack/upstream/app.ts", env: { STACK_NAME: stack } };
const [first, second] = ["2026-01-10T17:30Z", "2026-01-11T17:30Z"];

beforeAll(() => cdkDeploy(app));
afterAll(() => cdkDestroy(app));

test("a daily job waits for an hourly one in another zone and table, whose last run wakes it", async () => {
  const [days, hours] = await Promise.all([daily, hourly].map((job) => connect(job, { stack, ...clientConfig() })));
  await eventually(async () => expect((await new Notes(days.target).read(CURSOR)).value).toHaveProperty("awaits"));
  const missing = [{ start: new Date("2026-01-09T17:30Z"), end: new Date(first) }];
  expect((await days.runs()).runs).toMatchObject([
    { runId: first, status: "QUEUED", waitingFor: [{ job: "hourly", missing }] },
  ]);

  // With the ticks off, only an hourly run's success can start the daily one.
  const events = new EventBridgeClient(clientConfig());
  const { Rules = [] } = await events.send(new ListRulesCommand({ NamePrefix: stack }));
  const ticks = Rules.filter(({ ScheduleExpression }) => ScheduleExpression);
  expect(ticks).toHaveLength(2);
  for (const { Name } of ticks) await events.send(new DisableRuleCommand({ Name }));
  expect(await hours.backfill({ start: "2026-01-10", end: "2026-01-10" })).toMatchObject({ succeeded: 24 });

  await eventually(async () => expect(await days.output(first)).toBeGreaterThan(await hours.output(first)));
  expect((await days.runs()).runs).toMatchObject([
    { runId: second, status: "QUEUED" },
    { runId: first, status: "SUCCEEDED", executionCount: 1 },
  ]);
}, 420_000);
