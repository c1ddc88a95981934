// The suite that runs in process and embedded, and a sample of its random pipelines, judged by LocalStack.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { ListObjectsV2Command, S3Client } from "@aws-sdk/client-s3";
import { connect, type RunDetail } from "stepline/client";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { modules } from "../suite/groups.ts";
import { deployed, expectCase, inProcess } from "../suite/observe.ts";
import { randomCases, writeJobs } from "../suite/random.ts";
import { historyOf } from "./deployed/support.ts";
import { cdkDeploy, clientConfig } from "./harness/index.ts";
import * as lists from "./lists/cases.ts";

/** Deploys a module's jobs, and gives a function that runs one of them. */
async function deploy(file: string) {
  const stack = `Suite${randomUUID().slice(0, 8)}`;
  const outputs = await cdkDeploy({ app: "test/localstack/suite-app.ts", env: { JOBS: file, STACK: stack } });
  const { endpoint, region, credentials } = clientConfig();
  const s3 = new S3Client(clientConfig());
  async function calledIn(runId: string) {
    const { Contents = [] } = await s3.send(
      new ListObjectsV2Command({ Bucket: outputs[stack].TallyBucket, Prefix: `${runId}/` }),
    );
    return Contents.map(({ Key }) => Key.split("/")[1]);
  }
  return async (job, input, inspect?: (run: RunDetail) => Promise<void>) => {
    const client = await connect(job, { stack, endpoint, region, credentials });
    return deployed(client, input, async (runId) => {
      await inspect?.(await client.show(runId));
      return calledIn(runId);
    });
  };
}

type Run = Awaited<ReturnType<typeof deploy>>;

describe.for(modules)("the suite's $name", ({ file, groups }) => {
  let run: Run;
  beforeAll(async () => {
    run = await deploy(file);
  }, 900_000);

  const all = groups.flatMap(({ job, cases }) =>
    Object.keys(cases).map((name, index) => ({ job, name, index, ...cases[name] })),
  );
  test.for(all)("$name", async (one) => {
    const observed = await run(one.job, [one.index, one.input]);
    expectCase(observed, one);
    expect(observed).toStrictEqual(await inProcess(one.job, [one.index, one.input]));
  });
});

describe("each kind of Map", () => {
  let run: Run;
  beforeAll(async () => {
    run = await deploy(join(import.meta.dirname, "lists/cases.ts"));
  }, 900_000);

  test.for(Object.entries(lists.cases).map(([name, one]) => ({ name, ...one })))("$name", async (one) => {
    const input = [lists.pipelines.indexOf(one.pipeline), one.input];
    const observed = await run(lists.mapsJob, input, async ({ executions }) => {
      const events = await historyOf(executions[0]?.executionArn);
      const maps = events.filter(({ type }) => type === "MapStateEntered");
      const entered = maps.map((event) => event.stateEnteredEventDetails?.name.replace(/ \(\d+\)$/, ""));
      expect(entered).toEqual(expect.arrayContaining(one.maps.map((name) => expect.stringMatching(name))));
    });
    expectCase(observed, one);
    expect(observed).toStrictEqual(await inProcess(lists.mapsJob, input));
  });
});

const sample = randomCases({ seed: Number(process.env.SEED ?? 2), count: 25, depth: 2 });

// All of them would not fit one template.
describe.for([
  { stack: 1, cases: sample.slice(0, 15) },
  { stack: 2, cases: sample.slice(15) },
])("random pipelines in stack $stack", ({ cases }) => {
  // LocalStack goes over a machine's whole definition for each execution, so the sample is spread over several.
  const PER_JOB = 5;
  let module: ReturnType<typeof writeJobs>;
  let run: Run;
  beforeAll(async () => {
    const starts = [...cases.keys()].filter((index) => index % PER_JOB === 0);
    module = writeJobs(starts.map((start) => cases.slice(start, start + PER_JOB).map(({ spec }) => spec)));
    run = await deploy(module.file);
  }, 900_000);
  afterAll(() => module[Symbol.dispose]());

  test.for([...cases.keys()])("number %i agrees with its run in process", async (index) => {
    const job = (await import(module.file))[`random${Math.floor(index / PER_JOB)}`];
    const input = [index % PER_JOB, cases[index].input];
    expect(await run(job, input), JSON.stringify(cases[index])).toStrictEqual(await inProcess(job, input));
  });
});
