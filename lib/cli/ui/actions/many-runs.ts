import { JobClient } from "../../../client/index.ts";
import type { Deployment } from "../../jobs/project.ts";
import type { Activity } from "../activities.ts";

/** The client of an activity of many runs. Once that is cancelled, it sees the runs that have begun to their end, and then rejects. */
export function clientOfMany(activity: Activity, { client: { target }, follow }: Deployment): JobClient {
  const underWay: Promise<unknown>[] = [];
  const aroundScheduledRun: Deployment["follow"] = async (runId, run) => {
    if (activity.signal.aborted && !activity.begun.has(runId)) {
      await Promise.all(underWay);
      throw activity.signal.reason;
    }
    activity.begun.add(runId);
    const outcome = follow(runId, run);
    // Only the end is kept, since an outcome holds a run's whole output.
    underWay.push(Promise.allSettled([outcome]).then(() => {}));
    return outcome;
  };
  return new JobClient(target.job, { ...target, aroundScheduledRun });
}
