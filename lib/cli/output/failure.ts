import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { existingFile, projectRoot, shownPath } from "../../bundle/paths.ts";
import type { RunDetail, ShownStatus } from "../../client/detail.ts";
import type { RunError } from "../../client/index.ts";
import { awaitsCleanup, describePendingStop } from "../../client/story.ts";
import { describeIndices, unitsIn } from "../../client/units.ts";
import { errorLines } from "../../pipeline/error-summary.ts";
import { namedSteps } from "../../pipeline/job.ts";
import { stepKindOf } from "../../pipeline/kinds.ts";
import { framesIn, locate, type SourceLocation } from "../../pipeline/source.ts";
import type { Project } from "../jobs/project.ts";
import { commandLine } from "./command-line.ts";
import { oneLine, printable } from "./terminal.ts";

const MOST_FRAMES = 5;
const LONGEST_SOURCE_LINE = 200;

// A scheduled start that was refused is reported as a failure, but left no run to resume.
const NEVER_STARTED = ["InvalidInput", "StartFailed"];

const ENDINGS: Partial<Record<ShownStatus, string>> = { STOPPED: "was stopped", TIMED_OUT: "timed out" };

const shown = ({ file, line, column }: SourceLocation): string => oneLine(`${shownPath(file)}:${line}:${column}`);

/** Where in the user's files an error was thrown; failing that, as after a timeout, where its stage is defined. */
function whereabouts({ file, job, sources }: Project, { stack, stage }: RunError, quotesSource: boolean): string[] {
  const root = projectRoot(existingFile(file));
  const [first, ...callers] = framesIn(stack)
    .map((frame) => ({ ...frame, file: resolve(root, frame.file) }))
    .filter((frame) => sources.includes(frame.file))
    .slice(0, MOST_FRAMES);
  if (!first) {
    const step = namedSteps(job.pipeline.node).get(stage);
    const defined = step && locate(step.source);
    return defined ? [`  in the ${stepKindOf(step)} defined at ${shown(defined)}`] : [];
  }
  const source = quotesSource && readFileSync(first.file, "utf8").split("\n")[first.line - 1]?.trim();
  const quoted = source ? [`     ${first.line} | ${oneLine(source.slice(0, LONGEST_SOURCE_LINE))}`] : [];
  return [`  at ${shown(first)}`, ...quoted, ...callers.map((frame) => `  at ${shown(frame)}`)];
}

/** An error with its causes, and then where it was thrown. The source is quoted only if `ranThisCode`. */
export function describeError(project: Project, error: RunError, ranThisCode: boolean): string[] {
  return [printable(errorLines(error).join("\n")).replace(/^/gm, "  "), ...whereabouts(project, error, ranThisCode)];
}

/** The command that finishes a pending stop. */
export function finishStopLines(project: Project, runId: string, purpose = "Finish the stop"): string[] {
  return [`${purpose} with:`, `  ${commandLine(project, "stop", [runId])}`];
}

/** That a run's stop is pending, and the command that finishes it. */
export function pendingStopLines(project: Project, runId: string): string[] {
  return [describePendingStop(), ...finishStopLines(project, runId)];
}

function howToGoOn(project: Project, runId: string, isStopPending: boolean | undefined): string[] {
  if (isStopPending) return pendingStopLines(project, runId);
  return ["Resume it with:", `  ${commandLine(project, "resume", [runId])}`];
}

/** A run that did not succeed. */
export interface Ended {
  readonly runId: string;
  readonly status: ShownStatus;
  readonly error: RunError;
  /** Whether a plain resume has been refused, and so is not worth suggesting. */
  readonly isRefused?: boolean;
  readonly isStopPending?: boolean;
}

/**
 * A headline with the stage and the item, then the error and its causes, the user's source line and the command that resumes the run.
 * The source is quoted only if `ranThisCode`, since it may otherwise have changed.
 */
export function describeFailure(
  project: Project,
  { runId, status, error, isRefused, isStopPending }: Ended,
  ranThisCode: boolean,
): string[] {
  const { stage, item, name } = error;
  const place =
    (stage && ` in "${stage}"`) + (item ? `, ${describeIndices(item, unitsIn(project.job, stage, item.length))}` : "");
  return [
    oneLine(`Run ${runId} ${ENDINGS[status] ?? "failed"}${place}.`),
    ...(status === "STOPPED" ? [] : describeError(project, error, ranThisCode)),
    ...(isRefused || (NEVER_STARTED.includes(name) && !stage) ? [] : howToGoOn(project, runId, isStopPending)),
  ];
}

/** The command that cleans up after a run that has ended, if it has yet to. */
export function finishingStop(project: Project, run: RunDetail): string[] {
  if (run.cleanup?.isStopPending) return finishStopLines(project, run.runId);
  return awaitsCleanup(run) ? finishStopLines(project, run.runId, "Undo and release") : [];
}
