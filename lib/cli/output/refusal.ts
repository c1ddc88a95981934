// A resume that does not fit its run's finished work, and the commands that get past that.

import { count } from "../../client/count.ts";
import { type JobClient, Refusal, type ResumeProblem } from "../../client/index.ts";
import { isToStop } from "../../client/pending-stop.ts";
import { EXIT, Reported } from "../exit.ts";
import type { Project } from "../jobs/project.ts";
import { commandLine } from "./command-line.ts";
import { noteFailure, oneLine } from "./terminal.ts";

type Remedy = "from" | "accept";

/** How a command names some runs: by their ids, or by options that pick them. */
export interface PickedRuns {
  readonly runIds: readonly string[];
  readonly flags?: readonly string[];
}

const PURPOSES: Readonly<Record<Remedy, string>> = {
  from: "To run that work again, with its effects, for every item and round:",
  accept: "To go on as edited:",
};

/** The command that was given, with a remedy for each problem. One that has no work to run again is accepted. */
function remedyLine(
  project: Project,
  { runIds, flags: picking = [] }: PickedRuns,
  problems: readonly ResumeProblem[],
  remedy: Remedy,
): string {
  const { from = [], accept = [], repair, unlessStopped } = project.options;
  const steps = { from: new Set(from), accept: new Set(accept) };
  for (const problem of problems) {
    if (remedy === "from" && problem.from !== undefined) steps.from.add(problem.from);
    else steps.accept.add(problem.step);
  }
  const flags = Object.entries(steps).flatMap(([flag, names]) => [...names].flatMap((name) => [`--${flag}`, name]));
  const keeping = unlessStopped ? ["--unless-stopped"] : [];
  return commandLine(project, repair ? "repair" : "resume", runIds, [...picking, ...keeping, ...flags]);
}

function remedies(project: Project, runs: PickedRuns, problems: readonly ResumeProblem[]): string[] {
  // `--from` does not go with `--unless-stopped`.
  const mayRunAgain = !project.options.unlessStopped && problems.some(({ from }) => from !== undefined);
  const offered: Remedy[] = mayRunAgain ? ["from", "accept"] : ["accept"];
  return offered.flatMap((remedy) => [`   ${PURPOSES[remedy]}`, `     ${remedyLine(project, runs, problems, remedy)}`]);
}

/** The project for remedies that finish a pending stop. A plain resume would lift it. */
export function keepingStop(project: Project): Project {
  return { ...project, options: { ...project.options, unlessStopped: true, from: undefined, repair: undefined } };
}

/** The project for the remedies of a command that does not lift a run's stop, if it has one. */
export async function keepingAnyStop(project: Project, { target }: JobClient, runId: string): Promise<Project> {
  return (await isToStop(target, await target.runs.get(runId))) ? keepingStop(project) : project;
}

/** A headline that ends `subject`, then each problem with its commands, and the commands for all of them together. */
export function describeRefusal(
  project: Project,
  runId: string | PickedRuns,
  problems: readonly ResumeProblem[],
  subject = `Run ${runId} was not ${project.options.repair ? "repaired" : "resumed"}, and nothing was called`,
): string[] {
  const runs = typeof runId === "string" ? { runIds: [runId] } : runId;
  return [
    oneLine(`${subject}. The code does not fit its finished work, in ${count(problems.length, "way")}.`),
    ...problems.flatMap((problem, index) => [
      `${index + 1}. ${oneLine(problem.message)}`,
      ...remedies(project, runs, [problem]),
    ]),
    ...(problems.length > 1 ? ["All of them together:", ...remedies(project, runs, problems)] : []),
    "Undoing the edit also lets it go on.",
  ];
}

/** Ends the command with the remedies for an error that has any. Any other is thrown as it is. */
export function reportRefusal(project: Project, runId: string, error: unknown, subject?: string): never {
  if (!(error instanceof Refusal) || error.problems.length === 0) throw error;
  noteFailure(describeRefusal(project, runId, error.problems, subject));
  throw new Reported(EXIT.badUsage);
}
