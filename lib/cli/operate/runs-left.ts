// What an interrupted resume of many runs has left to do, as commands that do all of it and repeat nothing.

import { count } from "../../client/count.ts";
import type { Target } from "../../client/deployment.ts";
import { USUAL_AT_ONCE } from "../../client/operate/many.ts";
import { latestFailed } from "../../client/operate/selection.ts";
import {
  awaitTakeovers,
  countExecutions,
  type ExecutionCounts,
  partByTakeover,
} from "../../client/operate/takeovers.ts";
import { isToStop, withPendingStop } from "../../client/pending-stop.ts";
import { INTERRUPTED } from "../../client/records.ts";
import type { Project } from "../jobs/project.ts";
import { commandLine } from "../output/command-line.ts";
import { note, oneLine } from "../output/terminal.ts";
import { filterFlags, type PickingOptions, paceFlags } from "./refusals.ts";

/** The runs of a command that have no outcome yet. */
export interface RunsLeft {
  readonly runIds: Iterable<string>;
  /** Their executions when the command began. */
  readonly before: ExecutionCounts;
}

const MOST_NAMED = 20;
const MOST_LOOKED_AT = 1000;

/** Given again, `--from` and a repair would set aside the work of the runs that have begun or finished. */
function setsWorkAside({ options: { from = [], repair } }: Project): boolean {
  return from.length > 0 || repair === true;
}

/** Whether some options pick a run whose resume has been interrupted: it has failed, and is no longer refused. */
function picksInterrupted({ runIds, status, refusal }: PickingOptions): boolean {
  return runIds !== undefined || (refusal === undefined && status?.includes("FAILED") === true);
}

/** Whether the same command would do just what is left. A time such as `6h` will have moved by then. */
export function isRepeatable(project: Project, picking: PickingOptions): boolean {
  return !setsWorkAside(project) && picksInterrupted(picking) && !picking.since && !picking.until;
}

/** A run that has been taken over remembers what it was asked, so it needs only a plain resume. */
function resumeLine(project: Project, picking: PickingOptions, runIds: readonly string[]): string {
  return commandLine(project, "resume", runIds, runIds.length > 1 ? paceFlags(picking) : []);
}

function untouchedLine(project: Project, picking: PickingOptions, runIds: readonly string[]): string {
  const { from = [], accept = [], repair } = project.options;
  const terms = [...from.flatMap((stage) => ["--from", stage]), ...accept.flatMap((step) => ["--accept", step])];
  const filter = runIds.length > MOST_NAMED && !picking.runIds && !setsWorkAside(project) ? filterFlags(picking) : [];
  const flags = [...filter, ...terms, ...(runIds.length > 1 ? paceFlags(picking) : [])];
  return commandLine(project, repair ? "repair" : "resume", filter.length > 0 ? [] : runIds, flags);
}

/** Says how to finish the stop of a run, which a resume of many leaves out. */
export function pendingStopLine(job: Parameters<typeof commandLine>[0], runId: string): string {
  return `Run ${oneLine(runId)} has a pending stop. Finish it with:\n  ${commandLine(job, "stop", [runId])}`;
}

/** The commands for the runs that had begun, and for the rest. */
export async function describeRunsLeft(
  project: Project,
  target: Target,
  { runIds, before }: RunsLeft,
  picking: PickingOptions = {},
): Promise<string> {
  // A command that names only one run would lift its stop.
  const left = [...runIds];
  const stopping = await withPendingStop(target, left);
  const going = left.filter((runId) => !stopping.includes(runId));
  if (project.options.stack !== undefined && setsWorkAside(project)) {
    // A stack's executions go on. Taking one of their runs for untouched would repeat its work.
    note("Waiting for the resumes that have just been started.");
    await awaitTakeovers(target, going.slice(0, picking.concurrency ?? USUAL_AT_ONCE), before);
  }
  const [begun, untouched] = await partByTakeover(target, going, before);
  const commands = [
    ...(begun.length > 0 ? [resumeLine(project, picking, begun)] : []),
    ...(untouched.length > 0 ? [untouchedLine(project, picking, untouched)] : []),
  ];
  const lead = commands.length > 1 ? "Go on with both of these:" : "Go on with:";
  return [
    commands.length > 0 ? [lead, ...commands].join("\n  ") : "No run is left to resume.",
    ...stopping.map((runId) => pendingStopLine(project, runId)),
  ].join("\n");
}

/** Tells of the local runs whose resume was interrupted and that a filter passes by, as it does after a kill. */
export async function describePassedBy(
  project: Project,
  target: Target,
  picking: PickingOptions,
  picked: readonly string[],
): Promise<string | undefined> {
  if (project.options.stack !== undefined || picksInterrupted(picking)) return undefined;
  const { since, until } = picking;
  const { runs } = await latestFailed(target, { since, until, limit: MOST_LOOKED_AT });
  const cutOff = runs.flatMap(({ runId, error }) =>
    error.name === INTERRUPTED && !picked.includes(runId) ? runId : [],
  );
  const passedBy: string[] = [];
  for (const [runId, executions = 0] of await countExecutions(target, cutOff))
    if (executions > 1 && !(await isToStop(target, await target.runs.get(runId)))) passedBy.push(runId);
  if (passedBy.length === 0) return undefined;
  const command = resumeLine(project, picking, passedBy.sort());
  return `These options leave out ${count(passedBy.length, "run")} whose resume or repair was interrupted. Go on with:\n  ${command}`;
}
