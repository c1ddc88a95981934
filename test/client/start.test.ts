import { JobClient } from "stepline/client";
import { faults } from "stepline/testing";
import { expect, test } from "vitest";
import { broken, deploy, runId } from "../resume/scenarios-harness.ts";
import { hold, watch } from "./harness.ts";

test("R11: a run can be shown, listed, answered and stopped as soon as start returns", async () => {
  const client = await deploy("asking");
  const other = new JobClient(client.target.job, client.target);
  const a = hold(client, "a");
  const started = await client.start(1, { runId });
  expect(await other.show(runId)).toMatchObject({ status: "RUNNING" });
  expect((await other.runs()).runs).toMatchObject([{ runId }]);
  expect(await other.reply(runId, "approve", "yes")).toBe("kept");
  await expect(other.reply(runId, "approve", "no")).rejects.toThrow("already been answered");
  a.release();
  expect((await client.wait(started)).output).toBe("yes");

  const stopped = await client.start(1);
  await other.stop(stopped.runId);
  expect((await client.wait(stopped)).status).toBe("STOPPED");

  // An id that exists: its start is refused, or has resumed the run, or was not needed.
  await expect(client.start(2, { runId })).rejects.toMatchObject({ code: "InputMismatch" });
  await client.inject("a", broken).run(1, { runId: "failed" });
  const resumed = await client.start(1, { runId: "failed" });
  await other.reply("failed", "approve", "at last");
  expect(await client.wait(resumed)).toMatchObject({ output: "at last", ranHere: true });
  expect(await client.wait(await client.start(1, { runId }))).toMatchObject({ output: "yes", ranHere: false });
});

test("start reads only the owner of a run, and works for a caller who may read nothing", async () => {
  const client = await deploy("chain");
  const requests = watch(client);
  const first = await client.start(1);
  const reads = requests.filter(({ service }) => service === "dynamodb");
  expect(new Set(reads.map(({ body }) => body.ProjectionExpression))).toEqual(new Set(["#owner"]));
  await client.wait(first);

  client.intercept.request = (request, proceed) =>
    request.functionName || request.operation === "StartExecution"
      ? proceed()
      : Promise.reject(faults.aws("AccessDeniedException", 400));
  const second = await client.start(1);
  client.intercept.request = undefined;
  expect((await client.wait(second)).output).toBe(4);
});
