import { testJob } from "stepline/testing";
import { expect, onTestFinished, test } from "vitest";
import { strictApi } from "./api.ts";
import { API, crawl, greedy, single } from "./limit-jobs.ts";

test("a strict server refuses nothing from lists and from another job, and a job with other bounds is refused", async () => {
  await using lists = await testJob(crawl);
  const api = await strictApi(API, () => lists.clock.now());
  onTestFinished(api.close);
  const other = await lists.addJob(single);
  const urls = Array.from({ length: 60 }, () => `${api.url}/2`);
  const outcomes = await Promise.all([lists.run(urls), lists.run(urls), other.run(`${api.url}/2`)]);

  expect(new Set(outcomes.flatMap(({ output }) => output))).toEqual(new Set([200]));
  expect(api.traffic).toMatchObject({ refused: 0, arrivals: { length: 121 } });
  expect(api.traffic.mostAtOnce).toBeLessThanOrEqual(API.atOnce);
  expect(new Set(lists.calls("get").map(({ attempt }) => attempt))).toEqual(new Set([1]));

  const { error } = await (await lists.addJob(greedy)).run(`${api.url}/0`);
  expect(error).toMatchObject({ name: "LimitConflict", stage: "get" });
  expect(error.message).toMatch(/named "api": { calls: 500.* in job "greedy" and { calls: 50,.* in job "crawl"/);
});
