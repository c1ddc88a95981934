import { createHash, randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { GetObjectCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { connect } from "stepline/client";
import { beforeAll, expect, test } from "vitest";
import flights from "../../examples/flights/job.ts";
import { eventually, putEvents } from "./deployed/support.ts";
import { cdkDeploy, clientConfig, type StackOutputs } from "./harness/index.ts";

const s3 = new S3Client(clientConfig());
const textAt = async (Bucket: string | undefined, Key: string) =>
  (await s3.send(new GetObjectCommand({ Bucket, Key }))).Body?.transformToString();
let outputs: StackOutputs;

beforeAll(async () => {
  outputs = await cdkDeploy({ app: "bin/app.ts", stacks: ["Flights", "S3Upload"] });
});

test("the flights example reads its files from S3, and reports what it does in process", async () => {
  const Bucket = outputs.Flights?.DataBucket;
  const upload = async (name: string) => {
    const Body = await readFile(`node_modules/vega-datasets/data/${name}`);
    await s3.send(new PutObjectCommand({ Bucket, Key: `in/${name}`, Body }));
    return `s3://${Bucket}/in/${name}`;
  };
  // Not the built-in sample, so the report can only come from these.
  const sources = { flights: await upload("flights-2k.json"), airports: await upload("airports.csv") };
  const expected = await flights.pipeline.provide({ reports: `s3://${Bucket}/expected` }).run(sources as never);
  expect(expected).toContain("2,000");

  const client = await connect(flights, { stack: "Flights", ...clientConfig() });
  const since = new Date();
  await putEvents("example.flights", "Flights Delivered", sources);
  const runId = await eventually(async () => {
    const [newest] = (await client.runs({ limit: 1 })).runs;
    expect(newest && newest.startedAt > since && newest.status !== "RUNNING").toBe(true);
    return newest?.runId as string;
  });
  expect(await client.output(runId)).toBe(expected);
  expect(await textAt(Bucket, `reports/${runId}.txt`)).toBe(`${expected}\n`);
});

test("an upload to S3 starts a job", async () => {
  const Bucket = outputs.S3Upload?.UploadsBucket;
  const key = `in/${randomUUID()} año+1.csv`;
  await s3.send(new PutObjectCommand({ Bucket, Key: key, Body: "a,b\n" }));
  const receipt = JSON.parse((await eventually(() => textAt(Bucket, `receipts/${key}.json`))) as string);
  expect(receipt).toEqual({
    bucket: Bucket,
    key,
    bytes: 4,
    sha256: createHash("sha256").update("a,b\n").digest("hex"),
  });
});
