import { type JobClient, Refusal, type RunOutcome } from "../../client/index.ts";
import { isToStop } from "../../client/pending-stop.ts";
import { EXIT } from "../exit.ts";
import { withDeployment } from "../jobs/deployment.ts";
import type { Project } from "../jobs/project.ts";
import { commandLine } from "./command-line.ts";
import { describeFailure, pendingStopLines } from "./failure.ts";
import { formatDuration, readableJson } from "./format.ts";
import { keepingAnyStop, reportRefusal } from "./refusal.ts";
import { printRunJson } from "./run-json.ts";
import { note, noteFailure, oneLine, paint, printData } from "./terminal.ts";

/** Prints a job's output: a string as text, nothing for undefined, and anything else as JSON. */
function printOutput(output: unknown): void {
  if (output !== undefined) printData(typeof output === "string" ? output : readableJson(output, 2));
}

/** Whether a resume was asked for something that a plain one would not do. */
function hasTerms({ options: { from = [], accept = [], repair } }: Project): boolean {
  return from.length + accept.length > 0 || repair === true;
}

/** `before` is how many executions the run had, once the command has looked. */
async function interruptedRun(project: Project, runId: string, client: JobClient, before?: number): Promise<string> {
  const run = `Run ${oneLine(runId)}`;
  if (project.options.stack !== undefined) {
    return `${run} goes on in the stack. Look at it with:\n  ${commandLine(project, "show", [runId])}`;
  }
  const record = await client.target.runs.get(runId);
  if (!record) return `${run} was interrupted before its first stage.`;
  if (hasTerms(project) && record.executions === (before ?? record.executions))
    return `Interrupted before run ${oneLine(runId)} went on. Give the same command again.`;
  if (await isToStop(client.target, record))
    return [`${run} was interrupted.`, ...pendingStopLines(project, runId)].join("\n");
  return `${run} was interrupted. Resume it with:\n  ${commandLine(project, "resume", [runId])}`;
}

function noteEnding(project: Project, outcome: RunOutcome, ms: number): void {
  if (outcome.status === "SUCCEEDED") {
    const idle = project.options.repair ? "has no failed item to repair" : "had already succeeded";
    const how = outcome.ranHere ? `succeeded in ${formatDuration(ms)}` : `${idle}, so nothing ran`;
    note(paint.green(`Run ${oneLine(outcome.runId)} ${how}.`));
    return;
  }
  noteFailure(describeFailure(project, outcome, project.options.stack === undefined));
}

/** The run that a command follows. */
interface Followed {
  readonly runId: string;
  readonly json?: boolean;
  readonly signal?: AbortSignal;
  /** Whether the command is `resume` or `repair`, whose own flags say what becomes of a stop. A start keeps it. */
  readonly isResume?: boolean;
}

/** Starts or resumes one run, shows its progress, prints how it ended, and sets the exit code. */
export function followRun(
  project: Project,
  { runId, json, signal, isResume }: Followed,
  begin: (client: JobClient) => Promise<RunOutcome>,
): Promise<void> {
  let before: number | undefined;
  const interrupted = (client: JobClient): Promise<string> => interruptedRun(project, runId, client, before);
  return withDeployment(project, { interrupted, runId, signal }, async ({ client, follow }, interruption) => {
    note(paint.bold(`Run ${oneLine(runId)} of job ${project.job.name}`));
    if (hasTerms(project)) before = (await client.target.runs.get(runId))?.executions;
    const since = Date.now();
    const outcome = await follow(runId, () => begin(client)).catch(async (error) => {
      const mayHaveStop = !isResume && error instanceof Refusal;
      return reportRefusal(mayHaveStop ? await keepingAnyStop(project, client, runId) : project, runId, error);
    });
    interruption.throwIfAborted();
    noteEnding(project, outcome, Date.now() - since);
    if (json) await printRunJson(client, outcome, [outcome.executionArn]);
    else printOutput(outcome.output);
    process.exitCode = outcome.status === "SUCCEEDED" ? EXIT.succeeded : EXIT.failed;
  });
}
