// Queues runs behind one that is held, lets them drain, and counts what each of them took.
import { deepStrictEqual } from "node:assert";
import { testJob } from "stepline/testing";
import { answer, importJob } from "../harness/program.ts";

/** What a queue used for each of its runs, from the first start to the last end. */
export interface Drained {
  readonly requests: number;
  readonly invocations: number;
  readonly transitions: number;
  readonly drainMs: number;
}

await answer(async ({ file, runs }: { file: string; runs: number }): Promise<Drained> => {
  const job = await testJob(await importJob(file));
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  const order: unknown[] = [];
  job.replace("add0", async (input) => {
    order.push(input);
    await opened;
    return input;
  });
  let requests = 0;
  job.intercept.request = (request, proceed) => {
    // Only `start` reads a projection. How often it looks depends on the machine, and not on the queue.
    if (!request.body.ProjectionExpression) requests++;
    return proceed();
  };

  const started = [await job.start(0)];
  for (let input = 1; input <= runs; input++) started.push(await job.start(input));
  const since = performance.now();
  open();
  for (const { executionArn } of started) deepStrictEqual((await job.cloud.finished(executionArn)).status, "SUCCEEDED");
  const drainMs = performance.now() - since;
  deepStrictEqual(order, [...started.keys()]);
  const usages = await Promise.all(started.map(({ executionArn }) => job.cloud.usage(executionArn)));
  await job.close();
  const sum = (figure: "invocations" | "transitions"): number => usages.reduce((all, one) => all + one[figure], 0);
  return {
    requests: requests / started.length,
    invocations: sum("invocations") / started.length,
    transitions: sum("transitions") / started.length,
    drainMs: drainMs / started.length,
  };
});
