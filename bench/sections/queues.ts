import { adders, jobSource } from "../harness/jobs.ts";
import { count, duration, type Findings, table, within } from "../harness/report.ts";
import type { Workspace } from "../harness/workspace.ts";
import type { Drained } from "../programs/queue-drain.ts";

const SHORT = 50;
const LONG = 1000;
const LONG_IF_QUICK = 150;
const tenths = (value: number): string => value.toFixed(1);

/** What each run of a short and of a long queue uses, in a job of one stage that runs one at a time. */
export async function queues(workspace: Workspace): Promise<Findings> {
  const file = workspace.write("queues/job.js", jobSource(adders(1), "add0", "{ concurrency: { limit: 1 } }"));
  const runs = workspace.samples(2) === 1 ? LONG_IF_QUICK : LONG;
  const short = await workspace.ask<Drained>("queue-drain", { file, runs: SHORT });
  const long = await workspace.ask<Drained>("queue-drain", { file, runs });
  const row = (length: number, { requests, invocations, transitions, drainMs }: Drained): string[] => [
    count(length),
    ...[requests, invocations, transitions].map(tenths),
    duration(drainMs),
  ];
  const work = `Requests for each of ${count(runs)} queued runs, against each of ${SHORT}`;
  return {
    verdicts: [within(1.05, work, long.requests, short.requests, tenths)],
    tables: [
      table(
        ["Queued runs", "Requests a run", "Invocations a run", "Transitions a run", "Time to drain, a run"],
        [row(SHORT, short), row(runs, long)],
      ),
    ],
  };
}
