// The clock is virtual, so these are the pauses that the jobs ask for.
import { StartExecutionCommand, StopExecutionCommand } from "@aws-sdk/client-sfn";
import type { JobClient } from "stepline/client";
import { expect, test } from "vitest";
import { deployed } from "../harness.ts";
import { asking, patient, patientEach } from "./jobs.ts";

const MINUTE = 60_000;

async function effort(client: Pick<JobClient, "show">) {
  const [{ attempts, retries, durationMs }] = (await client.show("r")).steps.filter(({ name }) => name === "ship");
  return { attempts, retries, hours: Math.round(durationMs / (60 * MINUTE)) };
}

test.each([
  ["alone", patient, "a"],
  ["in a list", patientEach, ["a", "b"]],
] as const)("a poll's time and retries cover the calls that it no longer remembers: %s", async (_, job, input) => {
  const client = await deployed(job);
  const items = input.length;
  await client.inject("ship", new Error("no"), items > 1 ? { item: [0] } : {}).run(input, { runId: "r" });
  await client.clock.advance(600 * MINUTE);
  await client.resume("r");
  expect(await effort(client)).toMatchObject({ retries: 1, hours: 24 });
  await client.clock.advance(600 * MINUTE);
  await client.resume("r");
  expect(await effort(client)).toMatchObject({ retries: 1, hours: 48 });
  expect((await effort(client)).attempts).toBeGreaterThanOrEqual(50 * items);
});

test("a wait counts until its execution died, also if nobody looked before the next began", async () => {
  const client = await deployed(asking);
  const { executionArn } = await client.start(3, { runId: "r" });
  await client.called("approve");
  await client.clock.advance(40 * MINUTE);
  const sfn = await client.target.clients.sfn();
  await sfn.send(new StopExecutionCommand({ executionArn }));
  await client.clock.advance(600 * MINUTE);
  // The client's own resume would first record the end.
  const input = JSON.stringify({ $stepline: { runId: "r" } });
  await sfn.send(new StartExecutionCommand({ stateMachineArn: client.target.stateMachineArn, input }));
  await client.called("approve", 2);
  expect(Math.round((await client.show("r")).steps[0].durationMs / MINUTE)).toBe(40);
  await client.stop("r");
});
