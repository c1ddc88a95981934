import { strictEqual } from "node:assert";
import { environment } from "../../test/localstack/harness/environment.ts";
import { startLocalStack } from "../../test/localstack/harness/start.ts";
import { chainJob } from "../harness/jobs.ts";
import { compare, type Sample, timeProcess } from "../harness/measure.ts";
import { type Findings, lowerBy, sampleTable } from "../harness/report.ts";
import { ourApp } from "../harness/synthesize.ts";
import type { Workspace } from "../harness/workspace.ts";

const STAGES = 10;
const RUN = ["run", "loop/job.ts", "--input", "0"];
const DEPLOY = ["cdk", "deploy", "--app", "tsx loop/app.ts", "--require-approval", "never"];
const OFFLINE = ["--no-notices", "--no-version-reporting"];

/** From saving an edit of one stage to the run's output: `stepline run`, beside deploying the job to LocalStack. */
export async function editLoop(workspace: Workspace): Promise<Findings> {
  let edits = 0;
  const afterEdit = (run: () => Promise<Sample & { stdout: string }>) => async (): Promise<Sample> => {
    ourApp(workspace, "loop", chainJob(STAGES, ++edits));
    const sample = await run();
    strictEqual(Number(sample.stdout), edits + STAGES - 1);
    return sample;
  };
  const embedded = afterEdit(() => workspace.timeCli(...RUN, "--state-dir", "loop/.stepline"));
  const first = await embedded();
  // Before LocalStack starts, so that its idle work is not counted against either.
  const { ours } = await compare(workspace.samples(7), { ours: embedded });

  process.env.LOCALSTACK_MODE ??= "host";
  const localStack = await startLocalStack();
  try {
    const place = workspace.withVariables({ ...environment(localStack.url), CDK_HOME: workspace.path("loop") });
    const deployed = afterEdit(async () => {
      const deploy = await timeProcess([...DEPLOY, ...OFFLINE], place);
      const run = await timeProcess(workspace.cli(...RUN, "--stack", "Bench"), place);
      const peakMiB = Math.max(deploy.peakMiB, run.peakMiB);
      return { wallMs: deploy.wallMs + run.wallMs, cpuMs: deploy.cpuMs + run.cpuMs, peakMiB, stdout: run.stdout };
    });
    const firstDeploy = await deployed();
    const { peer } = await compare(workspace.samples(3), { peer: deployed });
    const rows = {
      "`stepline run`, the first time": first,
      "`stepline run`, after an edit": ours,
      "`cdk deploy` to LocalStack and run, the first time": firstDeploy,
      "`cdk deploy` to LocalStack and run, after an edit": peer,
    };
    return {
      verdicts: [lowerBy(8, "`stepline run` after an edit, against LocalStack", ours.wallMs, peer.wallMs)],
      tables: [sampleTable(`${STAGES} stages`, rows)],
    };
  } finally {
    await localStack.stop();
  }
}
