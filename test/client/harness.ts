import { type AwsRequest, type TestJob, testJob } from "stepline/testing";
import { onTestFailed, onTestFinished } from "vitest";

/** `testJob`, closed when the test ends. */
export const deployed: typeof testJob = async (job, ...options) => {
  const client = await testJob(job, ...options);
  onTestFinished(() => client.close());
  return client;
};

/** The requests that the client makes from now on, each with the body of its response. */
export function watch({ intercept }: Pick<TestJob, "intercept">) {
  const seen: (AwsRequest & { response: string })[] = [];
  intercept.request = async (request, proceed) => {
    const response = await proceed();
    if (!request.functionName) seen.push({ ...request, response: Buffer.from(response.body).toString() });
    return response;
  };
  return seen;
}

/** Holds a step's calls until `release`. `entered` resolves at the first. */
export function hold(client: Pick<TestJob, "replace">, step: string) {
  let [enter, release] = [() => {}, () => {}];
  const entered = new Promise<void>((resolve) => {
    enter = resolve;
  });
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  // A call that stays held keeps virtual time from moving in the tests that follow.
  onTestFailed(() => release());
  client.replace(step, async (input) => {
    enter();
    await released;
    return input;
  });
  return { entered, release };
}

/** Holds the client's requests of one kind until `count` are in flight, so that making them one by one never ends. */
export function gather(count: number) {
  let release = () => {};
  const full = new Promise<void>((resolve) => {
    release = resolve;
  });
  let arrived = 0;
  return () => {
    if (++arrived === count) release();
    return full;
  };
}
