// `--stack`, on a cloud whose requests can be counted and failed.
import { testJob } from "stepline/testing";
import { expect, onTestFinished, test } from "vitest";
import { AwsError } from "../../../lib/local/cloud/faults.ts";
import { gate } from "../../pipeline/helpers.ts";
import { folderOfJobs, serveIn, startWith } from "./harness.ts";
import { refunds } from "./jobs.ts";
import { asStack } from "./stack.ts";

test("a stack is read with few calls, with or without its code, and changed only with --write", async () => {
  const user = folderOfJobs();
  const client = await testJob(refunds);
  onTestFinished(async () => void (await Promise.all([user.remove(), client.close()])));
  const runIds = Array.from({ length: 8 }, (_, index) => `r${index}`);
  for (const runId of runIds) await client.start({ id: runId }, { runId });
  await expect.poll(async () => (await client.show("r0")).steps[1]?.status).toBe("WAITING");
  await client.cloud.drain();
  const variables = await asStack(client.cloud, [client]);
  const requests: string[] = [];
  client.intercept.request = ({ operation, functionName }, proceed) => {
    if (functionName === undefined) requests.push(operation);
    return proceed();
  };

  const reader = await serveIn(user, ["jobs.ts", "--stack", "Prod"], variables);
  const views = ["", "jobs/refunds", "jobs/refunds/failures", "jobs/refunds/run?run=r0", "jobs/refunds/logs?run=r0"];
  for (const view of [...views, ...views, ...views]) expect((await reader.ask(view)).status).toBe(200);
  expect(requests.filter((operation) => operation === "DescribeExecution").length).toBeLessThanOrEqual(runIds.length);
  expect(await reader.words("jobs/refunds/stop/review?run=r0")).toMatch(/It is now in approve.*with --write/);
  const fields = { run: "r0", id: "new", input: '{"id":"1"}', step: "approve", key: "r0", value: "true" };
  for (const action of ["start", "stop", "reply", "signal", "resume", "repair", "resume-many", "backfill"])
    expect([action, (await reader.post(`jobs/refunds/${action}`, fields)).status]).toEqual([action, 403]);
  expect(requests.filter((operation) => !/^(Get|BatchGet|Query|Describe|Filter)/.test(operation))).toEqual([]);

  const writer = await serveIn(user, ["--stack", "Prod", "--write"], variables);
  expect(await writer.words("jobs/refunds/run?run=r0")).toMatch(/review ✓ succeeded.*approve/);
  expect(await writer.words("jobs/refunds/step?run=r0&step=review%231")).toMatch(/Output.*id.*r0/);
  expect(await writer.words("jobs/refunds/start/review")).toContain("Give its file");
  expect((await writer.post("jobs/refunds/stop", { run: "r0" })).status).toBe(303);
  expect((await client.show("r0")).status).toBe("STOPPED");

  client.intercept.request = () => Promise.reject(new AwsError("ExpiredTokenException", "Expired."));
  expect(await reader.ask("jobs/refunds")).toMatchObject({
    status: 502,
    words: expect.stringContaining("sign in again"),
  });
  expect(await reader.words("")).toMatch(/refunds Prod Cannot be read.*sign in again/);
});

test("an interrupted --from does not offer to repeat a run whose execution had only just started", async () => {
  const user = folderOfJobs();
  const client = await testJob(refunds);
  onTestFinished(async () => void (await Promise.all([user.remove(), client.close()])));
  client.replace("review", () => Promise.reject(new Error("no")));
  for (const runId of ["a", "b"]) await client.run({ id: runId }, { runId });
  const [started, interrupted] = [gate(), gate()];
  client.intercept.invoke = async (_name, _payload, proceed) => {
    started.open();
    await interrupted.opened;
    return proceed();
  };
  const args = ["jobs.ts", "a", "b", "--job", "refunds", "--stack", "Prod", "--from", "review", "--concurrency", "1"];
  const resume = startWith(user, await asStack(client.cloud, [client]), "resume", ...args);
  await started.opened;
  resume.process.kill("SIGINT");
  await resume.says(/Waiting for the resumes/);
  interrupted.open();
  const commands = (await resume.ended).stderr.match(/resume jobs\.ts .*/g);
  expect(commands).toEqual([expect.stringMatching(/ a (?!.*--from)/), expect.stringMatching(/ b .*--from review/)]);
});
