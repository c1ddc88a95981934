import type { Invocation, InvokeOptions, Values } from "../../client/index.ts";
import { prepareCall } from "../../client/operate/invoke.ts";
import { EARLIER_CALL } from "../../client/story.ts";
import { errorLine } from "../../pipeline/error-summary.ts";
import { type IndexOptions, indicesOf } from "../arguments/indices.ts";
import type { JobOptions } from "../arguments/options.ts";
import { EXIT } from "../exit.ts";
import { type Project, requireStateFolder } from "../jobs/project.ts";
import { withRuns } from "../jobs/stored-runs.ts";
import { commandLine } from "../output/command-line.ts";
import { printDifferences } from "../output/differences.ts";
import { describeError } from "../output/failure.ts";
import { formatDuration, formatFields } from "../output/format.ts";
import { errorJson } from "../output/run-json.ts";
import { note, noteFailure, paint, printable, printData } from "../output/terminal.ts";
import { type Difference, differencesAt } from "./differences.ts";
import { adviseOnChange } from "./earlier-change.ts";
import { jsonOf, noteRecomputed, ownerOf } from "./get.ts";
import { runConfig } from "./run-config.ts";

/** The options of `stepline invoke`. */
export interface InvokeCommandOptions extends JobOptions, IndexOptions {
  readonly recompute?: boolean;
  readonly movedTo?: readonly number[];
  readonly diff?: boolean;
  readonly json?: boolean;
}

function differences({ stored, output, error }: Invocation): Difference[] {
  return [
    ...differencesAt(
      "error",
      stored.error && !stored.output ? errorLine(stored.error) : undefined,
      error && errorLine(error),
    ),
    ...differencesAt("output", jsonOf(stored.output), jsonOf(output)),
  ];
}

function announce(stored: Values, { recompute }: InvokeCommandOptions): void {
  note(`Calling ${ownerOf(stored)}, here. ${paint.yellow("Its side effects are real.")} Nothing is stored.`);
  if (stored.isForEarlierAttempt) note(paint.yellow(EARLIER_CALL));
  noteRecomputed(stored, recompute);
}

const noteLog: InvokeOptions["onLog"] = (level, message, fields = {}) =>
  note(printable(`${level.toLowerCase()} ${message} ${formatFields(fields)}`).trimEnd());

/** Calls a stage on a stored input, prints its result or how that differs, and sets the exit code. */
export async function invokeStep(
  project: Project,
  runId: string,
  step: string,
  options: InvokeCommandOptions,
): Promise<void> {
  requireStateFolder(project, runId);
  // The cloud is let go before the call, which may sit at a breakpoint while other commands need the state folder.
  const call = await withRuns(project, async (client) => {
    const [item, config] = [indicesOf(project.job, step, options), await runConfig(project, client, runId)];
    const how = { item, config, recompute: options.recompute, movedTo: options.movedTo, onLog: noteLog };
    return prepareCall(client.target, runId, step, how, commandLine(project, "resume", [runId], ["--dry-run"]));
  }).catch((error) => adviseOnChange(project, "invoke", runId, error, options.movedTo));
  announce(call.stored, options);
  const invocation = await call.invoke();
  const { stored, status, output, error, ms, exceededTimeoutMs } = invocation;
  const found = options.diff ? differences(invocation) : undefined;
  if (error) noteFailure([`It failed after ${formatDuration(ms)}.`, ...describeError(project, error, true)]);
  else if (!exceededTimeoutMs) note(paint.green(`It succeeded in ${formatDuration(ms)}.`));
  if (exceededTimeoutMs) {
    const timeout = formatDuration(exceededTimeoutMs);
    note(paint.red(`It took ${formatDuration(ms)}, and a run would have ended it at its timeout of ${timeout}.`));
  }
  if (error && !stored.role && !stored.inputIsRecomputed && !options.recompute)
    note(paint.dim("It had the stored input. To try a fix in a map before it, add --recompute."));
  if (options.json) {
    const { step: key, item, inputIsRecomputed } = stored;
    const result = {
      status,
      output: jsonOf(output),
      error: errorJson(error),
      ms,
      exceededTimeoutMs,
      differences: found,
    };
    printData(JSON.stringify({ runId, step: key, item, inputIsRecomputed, ...result }));
  } else if (found) printDifferences(found);
  else if (output) printData(JSON.stringify(jsonOf(output), null, 2));
  process.exitCode = error || exceededTimeoutMs || found?.length ? EXIT.failed : EXIT.succeeded;
}
