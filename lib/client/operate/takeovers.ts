// Each resume with `from` sets work aside again. So once it has taken a run over, that run goes on without it.
import { setTimeout } from "node:timers/promises";
import { pool } from "../../pipeline/eventually.ts";
import type { Target } from "../deployment.ts";
import { READS_AT_ONCE } from "../paging.ts";

const TAKEOVER_MS = 30_000;
const LOOK_EVERY_MS = 250;

/** How many executions each of some runs has had. */
export type ExecutionCounts = ReadonlyMap<string, number | undefined>;

/** Counts the executions of some runs, before they are resumed. */
export async function countExecutions({ runs }: Target, runIds: readonly string[]): Promise<ExecutionCounts> {
  const counts = new Map<string, number | undefined>();
  await pool(runIds.length, READS_AT_ONCE, async (at) => {
    const runId = runIds[at] as string;
    counts.set(runId, (await runs.get(runId))?.executions);
  });
  return counts;
}

/** Parts some runs into those that an execution has taken over since they were counted, and the others. */
export async function partByTakeover(
  target: Target,
  runIds: readonly string[],
  before: ExecutionCounts,
): Promise<[begun: string[], untouched: string[]]> {
  const now = await countExecutions(target, runIds);
  const hasBegun = (runId: string): boolean => now.get(runId) !== before.get(runId);
  return [runIds.filter(hasBegun), runIds.filter((runId) => !hasBegun(runId))];
}

/** Waits for executions that have just been started to take their runs over. One that is refused never does. */
export async function awaitTakeovers(
  target: Target,
  runIds: readonly string[],
  before: ExecutionCounts,
): Promise<void> {
  const deadline = Date.now() + TAKEOVER_MS;
  while ((await partByTakeover(target, runIds, before))[1].length > 0 && Date.now() < deadline)
    await setTimeout(LOOK_EVERY_MS);
}
