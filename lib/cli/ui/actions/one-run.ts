import type { JobClient, Started } from "../../../client/index.ts";
import { awaitOpening } from "../../../client/opening.ts";
import { isHeld, requireRun } from "../../../client/records.ts";
import { startExecution } from "../../../client/start.ts";
import { UsageError } from "../../../pipeline/errors.ts";
import type { StartRequest } from "../../../store/envelope.ts";
import type { Activities, Activity } from "../activities.ts";
import type { PageJob } from "../page-job.ts";

/** Starts an execution that goes on with a stored run, and waits only until it has the run. */
export async function continueRun({ target }: JobClient, request: StartRequest): Promise<Started> {
  const started = await startExecution(target, request);
  await awaitOpening(target, started);
  return started;
}

/** Begins the activity of one run. A local run is seen to its end, and resumed if a command has interrupted it. */
export async function beginRun(
  activities: Activities,
  job: PageJob,
  title: string,
  runId: string,
  begin: (client: JobClient) => Promise<Started>,
): Promise<Activity> {
  const executionsIn = async ({ target }: JobClient): Promise<number | undefined> =>
    (await target.runs.get(runId))?.executions;
  const before = await executionsIn(job.client);
  const begun = activities.begin(job, title, { runId }, (activity) => async ({ client, follow, cloud }, signal) => {
    const hasBegun = (await executionsIn(client)) !== before;
    if (hasBegun && !(await isHeld(client.target, await requireRun(client.target, runId)))) {
      if (activity.isShownByRun) return;
      throw new UsageError(`Run "${runId}" has been started, resumed or stopped meanwhile, and is left as it is.`);
    }
    await follow(runId, async () => {
      const started = await (hasBegun ? continueRun(client, { runId, unlessStopped: true }) : begin(client));
      activity.isShownByRun = true;
      if (cloud) await client.wait(started, { signal });
    });
  });
  begun.howToGoOn = () => (begun.isShownByRun ? undefined : "It had not reached its run: ask for it again.");
  return begun;
}
