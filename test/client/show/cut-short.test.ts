// Steps whose list or poll did not come to its own end.
import { expect, test } from "vitest";
import { deployed, hold } from "../harness.ts";
import { excused, polling, pollingEach } from "./jobs.ts";

const POLLS = [
  ["alone", polling, "a"],
  ["in a list", pollingEach, ["a"]],
] as const;

test("a list whose failure was handled is not unfinished", async () => {
  const client = await deployed(excused);
  client.inject("charge", new Error("declined"), { item: [1] }).inject("charge", new Error("declined"), { item: [2] });
  expect((await client.run([0, 1, 2, 3], { runId: "r" })).output).toBe("handled");
  expect((await client.show("r")).steps.map(({ status }) => status)).toEqual(["HANDLED", "SUCCEEDED"]);
});

test.each(POLLS)("a poll that is stopped between two calls is unfinished: %s", async (_, job, input) => {
  const client = await deployed(job);
  // Virtual time stands still while another job's call is held.
  const other = await client.addJob(excused);
  const held = hold(other, "charge");
  await other.start([0]);
  await held.entered;
  await client.start(input, { runId: "r" });
  await client.called("ship");
  const status = async () => (await client.show("r")).steps[0].status;
  await expect.poll(status).toBe("RUNNING");
  await client.stop("r");
  expect(await status()).toBe("UNFINISHED");
  held.release();
});
