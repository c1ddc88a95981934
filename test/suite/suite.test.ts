import { type TestJob, testJob } from "stepline/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { groups } from "./groups.ts";
import { embedded, expectCase, inProcess } from "./observe.ts";
import { tasks } from "./stages.ts";

describe.each(groups)("$job.name", ({ job, cases, file }) => {
  let deployed: TestJob;
  beforeAll(async () => {
    deployed = await testJob(job, { tasks, entry: file });
  });
  afterAll(() => deployed.close());

  test.for(Object.keys(cases))("%s", async (name) => {
    const input = [Object.keys(cases).indexOf(name), cases[name].input];
    const local = await inProcess(job, input);
    expectCase(local, cases[name]);
    expect(await embedded(deployed, input)).toStrictEqual(local);
  });
});
