import { jobSource } from "../harness/jobs.ts";
import { durableUsd } from "../harness/list-peers.ts";
import { node22 } from "../harness/node22.ts";
import { count, dollars, duration, type Findings, lowerBy, mebibytes, table, within } from "../harness/report.ts";
import type { Workspace } from "../harness/workspace.ts";
import type { DurableRuns } from "../programs/durable.ts";
import type { LoopRun } from "../programs/loop-run.ts";

const ROUNDS = [10_000, 100_000] as const;
const PEER_STEPS = 100;

// Its last round fails once, with the size of its Lambda's heap.
const STAGE = `async ([n, end], { attempt }) => {
  if (n + 1 === end && attempt === 1) throw new Error(String(process.memoryUsage().heapUsed / 2 ** 20));
  return [n + 1, end];
}`;
const JOB = jobSource({ step: STAGE }, "loop(step, { until: ([n, end]) => n >= end, maxRounds: 1e6 })");

/** A loop of one instant stage: its bill beside durable functions, and how its time and memory grow. */
export async function loops(workspace: Workspace): Promise<Findings> {
  const file = workspace.write("loops/job.js", JOB);
  const [few, many] = ROUNDS;
  const short = await workspace.ask<LoopRun>("loop-run", { file, rounds: few });
  const long = await workspace.ask<LoopRun>("loop-run", { file, rounds: many });
  const request = { work: { stages: PEER_STEPS }, warmUps: 0, samples: 1 };
  const { operations } = await workspace.ask<DurableRuns>("durable", request, await node22());
  // The runner's time says nothing about Lambda's, so the peer is billed for none.
  const durable = durableUsd({ operations: (operations * few) / PEER_STEPS, invocations: 1 }, 0);
  const against = `${count(many)} rounds against ${count(few)}`;
  const row = (rounds: number, { wallMs, resumeMs, heapMiB, usage }: LoopRun): string[] => [
    count(rounds),
    ...[wallMs, resumeMs].map(duration),
    mebibytes(heapMiB),
    ...[usage.transitions, usage.tableRequests].map(count),
    dollars(usage.usd),
  ];
  return {
    verdicts: [
      lowerBy(2, `Bill, a loop of ${count(few)} rounds, against durable functions`, short.usage.usd, durable, dollars),
      within(12, `Time, ${against}`, long.wallMs, short.wallMs),
      within(2, `The Lambda's heap, ${against}`, long.heapMiB, short.heapMiB, mebibytes),
      within(2, `Resuming the last round, ${against}`, long.resumeMs, short.resumeMs),
    ],
    tables: [
      table(
        ["Rounds", "Run", "Resume", "Heap", "Transitions", "DynamoDB requests", "Bill"],
        [row(few, short), row(many, long)],
      ),
    ],
  };
}
