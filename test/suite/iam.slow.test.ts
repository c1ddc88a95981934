// No emulator enforces IAM. So every AWS call that the suite makes is checked against the synthesized policies.

import { setTimeout } from "node:timers/promises";
import { RedriveExecutionCommand } from "@aws-sdk/client-sfn";
import { JobClient } from "stepline/client";
import { faults, testJob } from "stepline/testing";
import { expect, test } from "vitest";
import { localFunctionName } from "../../lib/local/deploy.ts";
import { readHalt } from "../../lib/store/halt.ts";
import { RunStore } from "../../lib/store/run-store.ts";
import { daily } from "../client/schedule/jobs.ts";
import { customers, orders, report } from "../client/schedule/upstream-jobs.ts";
import { tallying } from "../lambdas/relays/jobs.ts";
import { exporting } from "../lambdas/sagas/jobs.ts";
import { asleep, gates } from "../lambdas/sharing/harness.ts";
import { shapes } from "../lambdas/sharing/limit-jobs.ts";
import { sync } from "../lambdas/sharing/queue-jobs.ts";
import { plainCheckout } from "../lambdas/sharing/unqueued-job.ts";
import { checkout } from "../localstack/sharing/job.ts";
import { gate } from "../pipeline/helpers.ts";
import { groups } from "./groups.ts";
import { embedded } from "./observe.ts";
import { isAllowed, needsOf } from "./policy.ts";
import { audit, denied, READER, STARTER, synthesizedRoles, TRIGGER, trigger } from "./roles.ts";
import { tasks } from "./stages.ts";

const SCHEDULED = `${import.meta.dirname}/../client/schedule/jobs.ts`;
const DOWNSTREAM = `${import.meta.dirname}/../client/schedule/upstream-jobs.ts`;
const SHARING = `${import.meta.dirname}/../localstack/sharing/job.ts`;
const LIMITED = `${import.meta.dirname}/../lambdas/sharing/limit-jobs.ts`;
const QUEUED = `${import.meta.dirname}/../lambdas/sharing/queue-jobs.ts`;
const RELAYED = `${import.meta.dirname}/../lambdas/relays/jobs.ts`;
const SAGAS = `${import.meta.dirname}/../lambdas/sagas/jobs.ts`;
const PLAIN = `${import.meta.dirname}/../lambdas/sharing/unqueued-job.ts`;

test.for(groups)("every call of the $job.name pipelines is granted to its caller", async ({ job, cases, file }) => {
  await using deployed = await testJob(job, { tasks, entry: file });
  const calls = audit(deployed);
  for (const [index, { input }] of Object.values(cases).entries()) await embedded(deployed, [index, input]);

  // A failure, a crash, a resume, a duplicate and a stop, then all that a client reads.
  const chosen = Object.values(cases).findIndex(
    ({ pipeline, error, calls }) => calls?.inc && !error && pipeline.stages[0].name === "inc",
  );
  const input = [chosen, Object.values(cases)[chosen].input, "x".repeat(100_000)];
  const failed = await deployed.inject("inc", "crash", { times: 2 }).run(input, { runId: "audit" });
  await trigger(
    deployed,
    file,
    [
      { kind: "event", rule: "Event", input: ["detail"], runId: ["id"] },
      { id: "event", detail: input },
    ],
    [{ kind: "ending" }, { detail: await deployed.cloud.finished(failed.executionArn) }],
  );
  await deployed.restore("inc").resume("audit", { from: "inc" });
  await deployed.run(input, { runId: "audit" });
  for (const now of [false, true]) {
    const stops = [];
    // A later call of the same run may find it stopped already.
    const stop = (runId: string) => stops.push(Promise.allSettled([deployed.stop(runId, { now })]));
    // A stop that undoes waits for this very call.
    const stopped = () => (now ? stops.at(-1) : setTimeout(300));
    await deployed.replace("inc", (n, { runId }) => stop(runId) && stopped().then(() => n)).run(input);
    await Promise.all(stops);
  }
  await Promise.all([deployed.runs(), deployed.show("audit"), deployed.cloud.drain()]);

  expect(calls().map(({ action }) => action)).toEqual(
    expect.arrayContaining(["dynamodb:UpdateItem", "s3:GetObject", "events:PutEvents", "states:StopExecution"]),
  );
  expect(await denied(synthesizedRoles(job, file), calls())).toEqual([]);
});

test("every call of a tick and a backfill is granted to its caller", async () => {
  await using deployed = await testJob(daily, { now: new Date("2026-03-01T07:00Z") });
  const calls = audit(deployed);
  await trigger(deployed, SCHEDULED, [{ kind: "tick" }, {}]);
  await deployed.backfill({ start: "2026-02-28", end: "2026-03-01" });
  expect(calls()).toContainEqual(
    expect.objectContaining({ caller: TRIGGER, resource: expect.stringMatching(/index/) }),
  );
  expect(await denied(synthesizedRoles(daily, SCHEDULED), calls())).toEqual([]);
});

test("a job may read what its upstream jobs have covered, and nothing else of theirs or of another job's", async () => {
  await using deployed = await testJob(report, { now: new Date("2026-03-02T07:00Z") });
  const upstream = [await deployed.addJob(orders), await deployed.addJob(customers)];
  await upstream[0].catchUp();
  const calls = audit(deployed);
  await trigger(deployed, DOWNSTREAM, [{ kind: "tick" }, {}]);
  await deployed.catchUp();
  await deployed.backfill({ start: "2026-03-02", end: "2026-03-02" });
  const roles = synthesizedRoles(report, DOWNSTREAM);
  const theirs = calls().filter(({ keys }) => !keys["dynamodb:LeadingKeys"][0].startsWith("report#"));
  expect(theirs.filter(({ caller }) => caller === TRIGGER).map(({ keys }) => keys["dynamodb:LeadingKeys"][0])).toEqual(
    expect.arrayContaining(["orders#2026-03-02T06:30Z", "orders#\tschedule", "customers#SUCCEEDED"]),
  );
  expect(await denied(roles, [...calls(), ...theirs.map((call) => ({ ...call, caller: READER }))])).toEqual([]);

  const run = "orders#2026-03-02T06:30Z";
  const call = (caller, action, partition, ...attributes) => ({
    caller,
    action: `dynamodb:${action}`,
    resource: "arn:aws:dynamodb:us-east-1:000000000000:table/stepline",
    keys: { "dynamodb:LeadingKeys": [partition], ...(attributes.length > 0 && { "dynamodb:Attributes": attributes }) },
  });
  const forbidden = [
    call(TRIGGER, "GetItem", run),
    call(TRIGGER, "GetItem", run, "pk", "sk", "ending"),
    call(TRIGGER, "GetItem", run, "pk", "sk", "entry"),
    call(TRIGGER, "Query", run),
    call(TRIGGER, "GetItem", "orders#by-hand", "pk", "sk", "run"),
    call(TRIGGER, "PutItem", "orders#\tschedule"),
    call(TRIGGER, "GetItem", "other#\tschedule"),
    call(localFunctionName(report, "note"), "GetItem", "orders#\tschedule"),
  ];
  expect(await denied(roles, forbidden)).toEqual(forbidden);
});

test("grantRead allows every way of reading a run, also one whose record is out of date, and no change", async () => {
  await using deployed = await testJob(daily, { now: new Date("2026-03-01T07:00Z") });
  const large = "x".repeat(100_000);
  const started = await deployed.replace("extract", () => large).start(undefined, { runId: "whole" });
  await deployed.wait(started);
  // Nobody records the end of a run whose Lambda died.
  const dying = await deployed.inject("load", "crash", { times: Infinity }).start(undefined, { runId: "dead" });
  await deployed.cloud.finished(dying.executionArn);
  expect((await deployed.target.runs.get("dead")).status).toBe("RUNNING");

  const statements = synthesizedRoles(daily, SCHEDULED).get(READER);
  const [allowed, refused] = [new Set(), new Set()];
  deployed.intercept.request = async (request, proceed) => {
    for (const need of needsOf(request, daily.name)) {
      const verdicts = (await isAllowed(statements, need)) ? allowed : refused;
      verdicts.add(need.action);
      if (verdicts === refused) throw faults.aws("AccessDeniedException", 400);
    }
    return proceed();
  };
  // Without the embedded cloud's own counts, as on AWS.
  const reader = new JobClient(daily, { ...deployed.target, usage: undefined, whenEnded: undefined });
  const read = async () => ({
    runs: await reader.runs(),
    shown: [await reader.show("whole"), await reader.show("dead")],
    output: await reader.output("whole"),
    outcome: await reader.wait(started),
    usage: await reader.usage(started.executionArn),
    value: await reader.get("whole", { step: "load" }),
    logs: (await reader.logLines("whole")).lines,
    recent: (await reader.status()).recent,
    failures: await reader.failures(),
    resumes: await reader.plan(),
    preview: await reader.resume("dead", { dryRun: true }),
    plan: await reader.backfill({ start: "2026-02-28", end: "2026-03-01", dryRun: true, rerun: true }),
  });
  const answers = await read();
  expect(answers.shown[1]).toMatchObject({ status: "FAILED", error: { name: "Runtime.ExitError", stage: "load" } });
  expect([...refused]).toEqual(["dynamodb:UpdateItem"]);
  // Only a Distributed Map has executions to list.
  expect([...allowed, "cloudformation:DescribeStacks", "states:ListExecutions"].sort()).toEqual(
    [...new Set(statements.flatMap(({ Action }) => Action))].sort(),
  );
  for (const change of [() => reader.start(), () => reader.resume("dead"), () => reader.catchUp()]) {
    await expect(change()).rejects.toThrow("AccessDenied");
  }

  deployed.intercept.request = undefined;
  expect(await read()).toEqual(answers);
});

test("every call of a queue, a signal and a sweep is granted to its caller, and no run can be deleted", async () => {
  await using deployed = await testJob(checkout);
  // The trigger functions do the waking, in place of the embedded cloud's own rules.
  const idle = async () => {};
  deployed.cloud.deployRules(deployed.target.stateMachineArn, { waitsMs: [], onEnded: idle, onMinute: idle });
  const calls = audit(deployed);
  const started = [];
  for (const order of ["a", "b", "c"]) started.push(await asleep(deployed, await deployed.start({ order, shop: "x" })));
  await deployed.stop(started[1].runId);
  await deployed.signal("paid", "c", { cents: 1 });
  const signal = { kind: "signal", rule: "Paid", step: "paid", key: ["id"], value: ["detail"] };
  await trigger(deployed, SHARING, [signal, { id: "a", detail: { cents: 1 } }]);
  await deployed.cloud.finished(started[0].executionArn);
  const detail = await deployed.cloud.finished(started[1].executionArn);
  await trigger(deployed, SHARING, [{ kind: "ending" }, { detail }], [{ kind: "sweep" }, {}]);
  expect((await deployed.wait(started[2])).status).toBe("SUCCEEDED");

  const roles = synthesizedRoles(checkout, SHARING);
  const deletes = calls().filter(({ action }) => action === "dynamodb:DeleteItem");
  expect(new Set(deletes.map(({ caller }) => caller))).toEqual(new Set([undefined, TRIGGER, checkout.name]));
  expect(await denied(roles, calls())).toEqual([]);
  // Runs in flight have the rights of a later deploy.
  expect(await denied(synthesizedRoles(plainCheckout, PLAIN), calls())).toEqual([]);
  const ofRuns = deletes.map((call) => ({ ...call, keys: { "dynamodb:LeadingKeys": [`${checkout.name}#run`] } }));
  expect(await denied(roles, ofRuns)).toEqual(ofRuns);
});

test("a redriven run gets through the queue with the rights that it has", async () => {
  await using deployed = await testJob(sync);
  const { executionArn } = await deployed.inject("leave", new Error("down")).run({ customer: "x" }, { runId: "old" });
  const { entered, open } = gates(deployed, "enter");
  await deployed.start({ customer: "x" }, { runId: "new" });
  await entered("new");
  const calls = audit(deployed);
  await (await deployed.target.clients.sfn()).send(new RedriveExecutionCommand({ executionArn }));
  await expect.poll(async () => (await deployed.show("old")).status).toBe("QUEUED");
  open("new");
  await deployed.cloud.finished(executionArn);
  const ofLambdas = calls().filter(({ caller }) => caller !== undefined);
  expect(ofLambdas.map(({ action }) => action)).toContain("dynamodb:DeleteItem");
  expect(await denied(synthesizedRoles(sync, QUEUED), ofLambdas)).toEqual([]);
});

test("a stage may look for the previous output", async () => {
  await using deployed = await testJob(tallying, { entry: RELAYED });
  const calls = audit(deployed);
  for (const output of [1, 2]) expect((await deployed.run(1)).output).toBe(output);
  const ofLambdas = calls().filter(({ caller }) => caller !== undefined);
  expect(await denied(synthesizedRoles(tallying, RELAYED), ofLambdas)).toEqual([]);
});

test("every call of a stop that waits for a task is granted to its caller", async () => {
  const [crawling, crawled] = [gate(), gate()];
  const crawl = () => {
    crawling.open();
    return crawled.opened;
  };
  await using deployed = await testJob(exporting, { tasks: { crawl }, entry: SAGAS });
  const calls = audit(deployed);
  deployed.intercept.invoke = (_name, { token, state }, proceed) =>
    proceed().finally(async () => {
      const { frozen } = token && state ? await readHalt(new RunStore(deployed.target.storage, "r")) : {};
      if (frozen) crawled.open();
    });
  await deployed.start("order", { runId: "r" });
  await crawling.opened;
  await deployed.stop("r");
  expect(calls()).toContainEqual(expect.objectContaining({ caller: exporting.name, action: "states:SendTaskSuccess" }));
  expect(await denied(synthesizedRoles(exporting, SAGAS), calls())).toEqual([]);
});

test("a function reaches the limits that it needs, and no other", async () => {
  await using deployed = await testJob(shapes);
  const calls = audit(deployed);
  deployed.inject("slow", "crash").inject("lone", "crash");
  for (const shape of ["slow", "slow list", "lone errands"]) await deployed.run({ shape, items: 3 });
  await deployed.runs();
  const ofLimits = calls().filter(({ keys }) => keys?.["dynamodb:LeadingKeys"]?.[0].startsWith("#limit#"));
  const [control, slow, lone, free] = [undefined, "slow", "lone", "free"].map((step) =>
    localFunctionName(shapes, step),
  );
  expect(new Set(ofLimits.map(({ caller }) => caller))).toEqual(new Set([control, slow, lone]));
  const roles = synthesizedRoles(shapes, LIMITED);
  expect(await denied(roles, calls())).toEqual([]);

  const own = ofLimits.find(({ caller }) => caller === slow);
  const forbidden = [
    ...[lone, free, TRIGGER, undefined].map((caller) => ({ ...own, caller })),
    ...[slow, control].map((caller) => ({ ...own, caller, keys: { "dynamodb:LeadingKeys": ["#limit#slower#rate0"] } })),
  ];
  expect(await denied(roles, forbidden)).toEqual(forbidden);
});

test("grantStart allows the wait for a new run, and no other read of it", async () => {
  await using deployed = await testJob(daily);
  const calls = audit(deployed);
  const started = await deployed.start();
  await deployed.wait(started);
  const reads = calls()
    .filter(({ caller, action }) => caller === undefined && action === "dynamodb:GetItem")
    .map((call) => ({ ...call, caller: STARTER }));
  const [owner, whole] = reads;
  const more = { ...owner, keys: { ...owner.keys, "dynamodb:Attributes": ["pk", "sk", "run"] } };
  expect(await denied(synthesizedRoles(daily, SCHEDULED), [owner, whole, more])).toEqual([whole, more]);
});

test("the same judge denies what a function has no business doing", async () => {
  const [stage, control] = [localFunctionName(daily, "load"), localFunctionName(daily)];
  const events = (...sources: string[]) => ({ Entries: sources.map((Source) => ({ Source })) });
  const forbidden = [
    [stage, "dynamodb", "GetItem", { TableName: "stepline", Key: { pk: { S: "other#run" } } }],
    [stage, "s3", "GetObject", { Bucket: "stepline", Key: "other/kept/x" }],
    [stage, "states", "SendTaskSuccess", {}],
    [stage, "events", "PutEvents", events("stepline")],
    [control, "events", "PutEvents", events("stepline", "shop")],
  ].flatMap(([caller, service, operation, body]) =>
    needsOf({ service, operation, body }, daily.name).map((need) => ({ caller, ...need })),
  );
  expect(await denied(synthesizedRoles(daily, SCHEDULED), forbidden)).toEqual(forbidden);
});
