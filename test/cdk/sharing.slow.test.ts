import { JobMachine } from "stepline/cdk";
import { expect, test } from "vitest";
import { unscheduled } from "../client/schedule/jobs.ts";
import { checkout } from "../localstack/sharing/job.ts";
import { newStack, Synthesized } from "./template.ts";

const paid = { step: "paid", eventPattern: { source: ["payments"] }, key: "$.detail.order" };

test("a job that neither queues nor waits for signals has no rule or state for them", () => {
  const stack = newStack();
  new JobMachine(stack, "Job", { job: unscheduled });
  const template = new Synthesized(stack);
  expect(template.all("Events::Rule")).toHaveLength(1);
  expect(JSON.stringify(template.json)).not.toMatch(/Stepline.Queued/);
});

test("what cannot be a signal's rule is refused with the cause, and a waitFor has no function", () => {
  const machine = new JobMachine(newStack(), "Job", { job: checkout });
  expect(() => machine.signalOn("A", { ...paid, step: "payed" })).toThrow('no waitFor "payed". It waits for "paid".');
  expect(() => machine.signalOn("B", { ...paid, key: "order" })).toThrow('The key of rule "B" must be a path');
  expect(() => machine.signalOn("C", { ...paid, key: undefined })).toThrow('The key of rule "C" must be a path');
  expect(() => machine.stage("paid")).toThrow("It is a waitFor, which the control function runs.");
});
