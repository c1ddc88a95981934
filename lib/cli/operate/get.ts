import type { Values, WholeValue } from "../../client/index.ts";
import { EARLIER_CALL } from "../../client/story.ts";
import { errorLine } from "../../pipeline/error-summary.ts";
import type { Json } from "../../store/encoding.ts";
import { type IndexOptions, indicesOf } from "../arguments/indices.ts";
import type { JobOptions } from "../arguments/options.ts";
import { Reported } from "../exit.ts";
import type { Project } from "../jobs/project.ts";
import { withRun } from "../jobs/stored-runs.ts";
import { stepLabel, useLabel } from "../output/format.ts";
import { errorJson } from "../output/run-json.ts";
import { note, oneLine, paint, printData } from "../output/terminal.ts";
import { adviseOnChange } from "./earlier-change.ts";
import { runConfig } from "./run-config.ts";

/** The options of `stepline get`. */
export interface GetCommandOptions extends JobOptions, IndexOptions {
  readonly input?: boolean;
  readonly recompute?: boolean;
  readonly movedTo?: readonly number[];
  readonly json?: boolean;
}

/** A value's stored JSON, parsed. */
export function jsonOf(value: WholeValue | undefined): Json | undefined {
  return value && JSON.parse(value.json);
}

/** Whose values they are, such as `parse[3] in run nightly-42`. */
export function ownerOf({ runId, step, item }: Values): string {
  return step === undefined ? `Run ${oneLine(runId)}` : `${stepLabel(useLabel(step), item)} in run ${oneLine(runId)}`;
}

/** Warns of an input that is not known to be the one that the step had. One that was asked for is compared with that. */
export function noteRecomputed({ inputIsRecomputed, attempts }: Values, isAskedFor: boolean | undefined): void {
  const other = isAskedFor ? "This step had another input" : "The input that this step had is not stored";
  const why = attempts ? other : "This step has not been called";
  if (inputIsRecomputed) note(paint.yellow(`${why}. The input here is what today's code would give it.`));
  else if (isAskedFor) note(paint.yellow("Today's code gives this step the same input that it had."));
}

function whyMissing(values: Values, isInput: boolean | undefined): string {
  const { status, error } = values;
  const why = status === "NOT_NEEDED" ? "the run has not needed it" : "the work before it has not finished";
  if (isInput) return `${ownerOf(values)} has no input, because ${why}.`;
  const cause = error ? ` (${oneLine(errorLine(error))})` : "";
  return `${ownerOf(values)} has no output: it is ${status}${cause}. --input prints its input.`;
}

/** Prints a stored value as JSON, and exits with 1 if there is none. */
export function printValue(
  project: Project,
  runId: string,
  step: string | undefined,
  options: GetCommandOptions,
): Promise<void> {
  const { input, recompute, movedTo, json } = options;
  const item = step === undefined ? (options.item ?? options.round) : indicesOf(project.job, step, options);
  return withRun(project, runId, async (client) => {
    const config = step === undefined ? undefined : await runConfig(project, client, runId);
    const values = await client
      .get(runId, { step, item, recompute, movedTo, config })
      .catch((error) => adviseOnChange(project, "get", runId, error, movedTo));
    if (json) {
      const both = { input: jsonOf(values.input), output: jsonOf(values.output) };
      return printData(JSON.stringify({ ...values, error: errorJson(values.error), ...both }));
    }
    const value = input ? values.input : values.output;
    if (!value) {
      note(whyMissing(values, input));
      throw new Reported();
    }
    if (values.item?.join() !== item?.join()) note(paint.dim(ownerOf(values)));
    if (values.isForEarlierAttempt) note(paint.yellow(EARLIER_CALL));
    if (input) noteRecomputed(values, recompute);
    else if (values.status === "VOIDED" || values.status === "UNDONE")
      note(paint.yellow("This result has been set aside, and the run no longer uses it."));
    printData(JSON.stringify(jsonOf(value), null, 2));
  });
}
