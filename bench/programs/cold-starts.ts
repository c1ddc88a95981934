// Starts functions from their synthesized assets, each time in a new process, against the embedded cloud's DynamoDB.
import { ok } from "node:assert";
import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { testJob } from "stepline/testing";
import { compare, output, type Sample } from "../harness/measure.ts";
import { PEER_TABLE } from "../harness/peer-table.ts";
import { answer, importJob } from "../harness/program.ts";

/** A function to start. */
export interface ColdFunction {
  readonly directory: string;
  /** The file of the job, and which of its stages this is. A peer has neither. */
  readonly job?: string;
  readonly stage?: string;
  /** The DynamoDB requests that its first invocation must make. */
  readonly requests: number;
}

// Lambda's own runtime has loaded an HTTP client before it loads a handler.
const RUNTIME = `require("node:http");
const [cpuBefore, start] = [process.cpuUsage(), process.hrtime.bigint()];
require(process.argv[2] + "/index.js").handler(JSON.parse(process.argv[3]), { getRemainingTimeInMillis: () => 60000 }).then(() => {
  const [wallMs, { user, system }] = [Number(process.hrtime.bigint() - start) / 1e6, process.cpuUsage(cpuBefore)];
  const peakMiB = Number(/VmHWM:\\s*(\\d+)/.exec(require("node:fs").readFileSync("/proc/self/status", "utf8"))[1]) / 1024;
  console.log(JSON.stringify({ wallMs, cpuMs: (user + system) / 1000, peakMiB }));
  process.exit();
});`;
const RUN_ID = "the-recorded-run";

/** The event that a stage gets in a real run. */
async function recordedEvent(file: string, stage: string): Promise<string> {
  const job = await testJob(await importJob(file));
  const events: string[] = [];
  job.intercept.invoke = async (_name, payload, proceed) => {
    const result = await proceed();
    if (job.calls(stage).length > 0) events.push(JSON.stringify(payload));
    return result;
  };
  await job.run(1, { runId: RUN_ID });
  await job.close();
  return events[0] as string;
}

await answer(async ({ functions, samples }: { functions: Record<string, ColdFunction>; samples: number }) => {
  await writeFile("cold-runtime.cjs", RUNTIME);
  const host = await testJob(await importJob(Object.values(functions).find(({ job }) => job)?.job as string));
  await host.cloud.createTable(PEER_TABLE);
  let requestsSeen = 0;
  host.intercept.request = (_request, proceed) => {
    requestsSeen++;
    return proceed();
  };
  const env = {
    ...process.env,
    AWS_ENDPOINT_URL: host.cloud.endpoint,
    AWS_ACCESS_KEY_ID: host.cloud.credentials.accessKeyId,
    STEPLINE_TABLE: host.target.tableName,
    STEPLINE_BUCKET: host.target.bucketName,
    TABLE: PEER_TABLE.TableName,
  };
  const contenders: Record<string, () => Promise<Sample>> = {};
  for (const [name, { directory, job, stage, requests }] of Object.entries(functions)) {
    const event = job ? await recordedEvent(job, stage as string) : JSON.stringify({ key: RUN_ID, value: 1 });
    contenders[name] = async () => {
      requestsSeen = 0;
      const command = [process.execPath, "cold-runtime.cjs", directory, event.replaceAll(RUN_ID, randomUUID())];
      const printed = await output(command, { cwd: ".", env });
      ok(requestsSeen === requests, `${name} made ${requestsSeen} requests, not ${requests}.`);
      return JSON.parse(printed.trimEnd().split("\n").at(-1) as string);
    };
  }
  const taken = await compare(samples, contenders);
  await host.close();
  return taken;
});
