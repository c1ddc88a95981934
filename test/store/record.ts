// Records each fixture of today's format that has no file yet: `npx tsx test/store/record.ts`.
// A released fixture is never recorded again, since later releases must open it as it is.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { ScanCommand } from "@aws-sdk/client-dynamodb";
import type { Job } from "stepline";
import { type TestJob, type TestOptions, testJob } from "stepline/testing";
import { FORMAT_VERSION } from "../../lib/store/schema.ts";
import { type Fixture, fileOf, RECORDED_AT, RUN_ID as runId } from "./fixture.ts";
import { chain, list, order, pages, SPECIAL, values } from "./jobs.ts";
import * as listJobs from "./list-jobs.ts";
import { approveAll, jobNamed, optionsOf, seenBy } from "./observe.ts";

// The folders in a stack's frames, which the JSON around them may have escaped.
const FRAME_FOLDERS = /(?<=\\n +at (?:[^\\"(]*\()?(?:async )?)(?:file:\/\/)?[^\\"():]*\/(?=[\w.-]+:\d+)/g;

interface Recording<In, Out> extends TestOptions<unknown> {
  /** Goes on with the run once its stored state has been taken, and gives more for the fixture to hold. */
  readonly afterwards?: (client: TestJob<In, Out>) => Promise<Partial<Fixture>>;
}

async function record<In, Out>(
  name: string,
  job: Job<In, Out, unknown>,
  act: (client: TestJob<In, Out>) => Promise<unknown>,
  { afterwards, ...options }: Recording<In, Out> = {},
) {
  const file = fileOf(`v${FORMAT_VERSION}-${name}`);
  if (existsSync(file)) return;
  const client = await testJob(job, { ...options, now: RECORDED_AT });
  const objects: Record<string, string> = {};
  client.intercept.request = ({ operation, body }, proceed) => {
    if (operation === "PutObject") objects[body.Key as string] = Buffer.from(body.Body as Uint8Array).toString();
    return proceed();
  };
  await act(client);
  await client.cloud.drain();
  const { Items = [] } = await client.target.clients.dynamodb.send(
    new ScanCommand({ TableName: client.target.tableName }),
  );
  const fixture: Fixture = { items: Items, objects: { ...objects }, ...(await afterwards?.(client)) };
  await client.close();
  mkdirSync(new URL(".", file), { recursive: true });
  writeFileSync(file, `${JSON.stringify(fixture, null, 2).replace(FRAME_FOLDERS, "")}\n`);
  console.log(`Recorded ${name}`);
}

/** Records a run that fails, with its calls, and what a resume by the same release then does. */
function recordFailure(
  name: "staged" | "mapped" | "repeated" | "nested" | "effects",
  input: unknown,
  fail: (client: TestJob) => void,
) {
  async function afterwards(client: TestJob) {
    const calls = seenBy(client);
    const { output } = await client.resume(runId);
    return { calls, resumed: { output, calls: seenBy(client, calls) } };
  }
  const act = (client: TestJob) => {
    approveAll(client);
    fail(client);
    return client.run(input, { runId });
  };
  return record(`${name}-list`, jobNamed(name), act, { ...optionsOf(name), afterwards });
}

await record("succeeded", values, (client) => client.run(SPECIAL, { runId }));

await record("failed-in-list", list, (client) =>
  client
    .inject("query", new Error("session expired"))
    .inject("primary", new Error("primary is down"))
    .inject("square", new RangeError("bad item"), { item: [6] })
    .run(4, { runId }),
);

await record("after-from", chain, async (client) => {
  await client.run(1, { runId });
  await client
    .replace("query", (n) => n * 10)
    .inject("square", new Error("no"))
    .resume(runId, { from: "query" });
});

await record("in-a-round", pages, (client) =>
  client.inject("scaled", new Error("no"), { item: [25] }).run(1, { runId }),
);

await record("undoing", order, (client) =>
  client.inject("square", new Error("no")).inject("unquery", new Error("down")).run(1, { runId }),
);

const declined = new Error("declined");
for (const name of ["staged", "mapped"] as const) {
  await recordFailure(name, 32, (client) => client.inject("charge", declined, { item: [listJobs.POISON] }));
}

await recordFailure("repeated", Array(16).fill(1), (client) => client.inject("charge", declined, { item: [0] }));

await recordFailure("nested", [[1, 2], [3, listJobs.POISON, 4], [5]], (client) =>
  client.inject("charge", declined, { item: [1, 1] }),
);

await recordFailure("effects", 4, (client) =>
  client
    .inject("fetch", declined)
    .inject("ship", declined, { item: [1] })
    .inject("ship", declined, { item: [2], times: 2 }),
);

await record(
  "waiting",
  listJobs.waiting,
  (client) => Promise.all([client.start(1, { runId }), client.called("approve")]),
  optionsOf("waiting"),
);
