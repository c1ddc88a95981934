// Runs that are refused for the same problems, and a short way to name them in a command.

import { count } from "../../client/count.ts";
import type { JobClient, ResumeProblem, RunSelection } from "../../client/index.ts";
import { shortId } from "../../client/operate/kinds.ts";
import type { RunFilterOptions } from "../arguments/options.ts";
import type { Project } from "../jobs/project.ts";
import { finishStopLines } from "../output/failure.ts";
import { describeRefusal, keepingStop, type PickedRuns } from "../output/refusal.ts";
import { oneLine } from "../output/terminal.ts";
import { resumeConfig } from "./run-config.ts";

/** How a command was told its runs. */
export interface PickingOptions extends RunFilterOptions {
  readonly runIds?: readonly string[];
  readonly concurrency?: number;
}

/** One of the runs of a command, with its problems if it is refused. */
interface CheckedRun {
  readonly runId: string;
  readonly problems?: readonly ResumeProblem[];
  readonly isStopPending?: boolean;
  /** Why it is refused, if that is not for its problems. */
  readonly message?: string;
}

const MOST_NAMED = 3;

function refusalId(problems: readonly ResumeProblem[]): string {
  return shortId(problems.map(({ reason, step, from }) => [reason, step, from]));
}

/** Narrows a selection to the runs that the file's code, with no remedy, would refuse in one way. */
export async function narrowToRefusal(
  project: Project,
  client: JobClient,
  selection: RunSelection,
  refusal: string | undefined,
): Promise<RunSelection> {
  if (refusal === undefined) return selection;
  const configOf = (runId: string): unknown => resumeConfig(project, client, runId);
  const { runs } = await client.plan({ ...selection, repair: project.options.repair, configOf });
  const refused = runs.filter(({ verdict, problems }) => verdict === "refuse" && refusalId(problems) === refusal);
  return { runIds: refused.map(({ runId }) => runId) };
}

/** The flags that pick the same runs, with times that do not move. */
export function filterFlags({ status = [], since, until, stage, kind, refusal }: RunFilterOptions): string[] {
  const given = { since: since?.toISOString(), until: until?.toISOString(), stage, kind, refusal };
  return [
    ...status.flatMap((each) => ["--status", each.toLowerCase()]),
    ...Object.entries(given).flatMap(([name, value]) => (value === undefined ? [] : [`--${name}`, value])),
  ];
}

/** The `--concurrency` that a command was given. */
export function paceFlags({ concurrency }: PickingOptions): string[] {
  return concurrency === undefined ? [] : ["--concurrency", String(concurrency)];
}

/** Picks just these runs, since a remedy would repeat work in one that fits as it is. */
function pick(project: Project, options: PickingOptions, id: string, runIds: string[], total: number): PickedRuns {
  if (options.runIds || runIds.length <= MOST_NAMED) return { runIds };
  const { from, accept, stack, config } = project.options;
  // `--refusal` is checked with no remedy, and in a stack with each run's own config.
  const isRepeatable = !from?.length && !accept?.length && (stack === undefined || config === undefined);
  if (isRepeatable) return { runIds: [], flags: filterFlags({ ...options, refusal: id }) };
  const flags = filterFlags(options);
  return runIds.length === total && flags.length > 0 ? { runIds: [], flags } : { runIds };
}

/** Describes each set of problems among all the runs of a command once, with commands for the runs that have it. */
export function describeRefusals(
  project: Project,
  options: PickingOptions,
  runs: readonly CheckedRun[],
  verb: string,
): string[][] {
  const groups = new Map<string, { readonly problems: readonly ResumeProblem[]; readonly runIds: string[] }>();
  const stopping: string[][] = [];
  for (const { runId, problems = [], isStopPending } of runs.filter((run) => run.problems?.length)) {
    // The remedy that keeps a stop takes one run.
    if (isStopPending) {
      stopping.push(describeRefusal(keepingStop(project), runId, problems, `Run ${runId} ${verb}`));
      continue;
    }
    const id = refusalId(problems);
    const group = groups.get(id) ?? { problems, runIds: [] };
    groups.set(id, group);
    group.runIds.push(runId);
  }
  const shared = [...groups].map(([id, { problems, runIds }]) => {
    const others = runIds.length > 1 ? `, like ${count(runIds.length - 1, "other run")}` : "";
    const picked = pick(project, options, id, runIds, runs.length);
    const flags = [...(picked.flags ?? []), ...paceFlags(options)];
    return describeRefusal(project, { ...picked, flags }, problems, `Run ${runIds[0]} ${verb}${others}`);
  });
  const stops = runs
    .filter(({ isStopPending, message, problems }) => isStopPending && message && !problems?.length)
    .flatMap(({ runId }) => finishStopLines(project, runId, `Finish the stop of run ${oneLine(runId)}`));
  return [...shared, ...stopping, ...(stops.length > 0 ? [stops] : [])];
}
