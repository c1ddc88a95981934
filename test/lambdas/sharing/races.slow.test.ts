// A signal or a reply arrives before each of the requests that a run makes, one after another.
import { testJob } from "stepline/testing";
import { expect, test } from "vitest";
import { once, order } from "./signal-jobs.ts";

const entry = (exportName: string) => ({ file: `${import.meta.dirname}/signal-jobs.ts`, exportName });

/** Sends twice before the nth request of the run's Lambdas, or once the run waits. Gives whether it got that far. */
async function race(client, runId: string, nth: number, send: (value: number) => Promise<boolean>): Promise<boolean> {
  let [seen, accepted] = [0, undefined];
  const sendTwice = () => {
    accepted ??= Promise.all([send(1), send(2)]);
    return accepted;
  };
  client.intercept.request = async ({ functionName }, proceed) => {
    // The first request makes the run.
    if (functionName && ++seen === nth + 1) await sendTwice();
    return proceed();
  };
  let isPastLast = false;
  client.intercept.invoke = (_name, { token }, proceed) =>
    proceed().finally(async () => {
      if (token && !accepted) isPastLast = Boolean(await sendTwice());
    });
  const { output } = await client.run(runId, { runId });
  expect((await accepted).toSorted()).toEqual([false, true]);
  expect(output).toEqual({ cents: (await accepted).indexOf(true) + 1 });
  return isPastLast;
}

test("of two signals at any point, one stands and the run gets it", async () => {
  await using client = await testJob(order, { entry: entry("order") });
  let nth = 1;
  const send = async (cents: number) => (await client.signal("paid", `r${nth}`, { cents })).first;
  while (!(await race(client, `r${nth}`, nth, send))) nth++;
  expect(nth).toBeGreaterThan(6);
});

test("of two replies at any point, one is accepted and the run gets it", async () => {
  await using client = await testJob(once);
  let nth = 1;
  const send = (cents: number) =>
    client.reply(`r${nth}`, "approve", { cents }).then(Boolean, (error) => {
      expect(error.message).toContain("already been answered");
      return false;
    });
  while (!(await race(client, `r${nth}`, nth, send))) nth++;
  expect(nth).toBeGreaterThan(5);
});
