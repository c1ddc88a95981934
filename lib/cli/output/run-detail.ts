import { writeFile } from "node:fs/promises";
import { describeAcceptance } from "../../client/acceptance.ts";
import { count } from "../../client/count.ts";
import { type JobClient, type Preview, type RunDetail, renderReport, type StepDetail } from "../../client/index.ts";
import { countsOf } from "../../client/item-counts.ts";
import { groupItems } from "../../client/operate/kinds.ts";
import { runNotes } from "../../client/report/run.ts";
import { describeWaits, takesReply } from "../../client/report/waits.ts";
import { describeEarlier, describePrevious, describeUndone } from "../../client/story.ts";
import { suspectOf } from "../../client/suspect.ts";
import { describeIndices } from "../../client/units.ts";
import { UsageError } from "../../pipeline/errors.ts";
import { decode } from "../../store/encoding.ts";
import type { JobOptions } from "../arguments/options.ts";
import type { Project } from "../jobs/project.ts";
import { withConfigOf } from "../jobs/run-settings.ts";
import { withRun } from "../jobs/stored-runs.ts";
import { commandLine, indexFlags, replyLine, stepOperand } from "./command-line.ts";
import { describeFailure, finishingStop } from "./failure.ts";
import {
  brief,
  briefError,
  formatDuration,
  formatTime,
  paintStatus,
  readableJson,
  stepLabel,
  titleOf,
} from "./format.ts";
import { describeRefusal, keepingStop } from "./refusal.ts";
import { printRunJson } from "./run-json.ts";
import { printTable } from "./table.ts";
import { note, oneLine, paintResult, printResult } from "./terminal.ts";

/** The options of `stepline show`. */
export interface ShowOptions extends JobOptions {
  readonly html?: string;
  readonly json?: boolean;
  readonly round?: number;
}

const MOST_KINDS = 10;
const MOST_ALIKE = 5;
const NAME_WIDTH = 11;

function previewed(preview: Preview | undefined): string | undefined {
  if (!preview) return undefined;
  const { text, truncated } = preview;
  if (truncated) return brief(`${text}…`);
  // Decoding what went through a codec would run the user's code, which may have changed.
  return brief(text.includes('["codec",') ? text : readableJson(decode(JSON.parse(text))));
}

function resultOf(step: StepDetail): string {
  const { items, error, output, role } = step;
  const undone = describeUndone(step);
  if (!items) return undone ? brief(undone) : error ? briefError(error) : (previewed(output) ?? "");
  const others = countsOf(items).filter(({ status }) => status !== "SUCCEEDED");
  const { succeeded, total, areRounds, unreadRounds } = items;
  const all = count(total, areRounds ? "round" : "item");
  const ofLoop = unreadRounds && step.units?.length === 1 ? `${count(total + unreadRounds, "round")}; ` : "";
  const done = `${ofLoop}${role ? "for " : ""}${count(succeeded)} of ${all}${unreadRounds ? " read" : ""}`;
  const cutShort = items.cutShort > 0 ? [`${count(items.cutShort, "call")} cut short`] : [];
  return (
    [done, ...others.map(({ word, number }) => `${count(number)} ${word}`), ...cutShort].join(", ") +
    (undone ? ` (${brief(undone)})` : "")
  );
}

function rowOf(step: StepDetail): string[] {
  const { status, attempts, retries, durationMs, items } = step;
  const effort =
    attempts > 0
      ? [attempts + (items?.unreadRounds ? "+" : ""), retries > 0 ? String(retries) : "", formatDuration(durationMs)]
      : ["", "", ""];
  const earlier = describeEarlier(step);
  return [titleOf(step), paintStatus(status), ...effort, resultOf(step) + (earlier ? ` (${earlier})` : "")];
}

/** A line for each kind of error, with the first item that had it. */
function failedItems({ name, items, units }: StepDetail): string[] {
  const groups = groupItems(items?.failures);
  const lines = groups.slice(0, MOST_KINDS).map(([, [{ item, handled, error }, ...others]]) => {
    const named = others.slice(0, MOST_ALIKE).map((other) => other.item.join("."));
    const alike =
      others.length > 0
        ? ` (and ${count(others.length)} like it: ${named.join(", ")}${others.length > named.length ? ", …" : ""})`
        : "";
    const label = units ? `${oneLine(name)}, ${describeIndices(item, units)},` : stepLabel(name, item);
    return `${label} ${handled ? "handled" : "failed"}: ${briefError(error)}${alike}`;
  });
  const more = groups.length - lines.length;
  return more > 0
    ? [...lines, `and ${count(more, "more kind")} of error. --html lists every kind, and --json every failed item`]
    : lines;
}

/** The commands that look into what went wrong. */
function inquiries(project: Project, run: RunDetail): string[] {
  const { step, item } = suspectOf(run) ?? {};
  if (!step) return [];
  const [operands, flags] = [[run.runId, stepOperand(run.steps, step)], indexFlags(item, step.units)];
  const get = `  ${commandLine(project, "get", operands, [...flags, "--input"])}`;
  if (step.kind !== "stage") return ["See its input with:", get];
  const isRepairable =
    run.status === "SUCCEEDED" && item !== undefined && !step.units?.every((unit) => unit === "round");
  return [
    "See its input and its log lines, or call it again here, with:",
    get,
    `  ${commandLine(project, "logs", operands, flags)}`,
    `  ${commandLine(project, "invoke", operands, flags)}`,
    ...(isRepairable ? ["Run the failed items again with:", `  ${commandLine(project, "repair", [run.runId])}`] : []),
  ];
}

function replies(project: Project, runId: string, waiting: readonly StepDetail[]): string[] {
  const lines = waiting.map(({ name, items, units = ["item"] }) => {
    // Only one round of a loop waits at a time.
    const item = units.includes("item") ? items?.firstWaiting?.[0] : undefined;
    return `  ${replyLine(project, runId, name, item)}`;
  });
  return lines.length > 0 ? ["Reply with:", ...lines] : [];
}

function signals(project: Project, { waitingFor = [] }: RunDetail): string[] {
  const lines = waitingFor.flatMap((wait) =>
    wait.kind === "signal" ? `  ${commandLine(project, "signal", [wait.name, wait.key], ["--input", "JSON"])}` : [],
  );
  return lines.length > 0 ? ["Send a signal with:", ...new Set(lines)] : [];
}

/** The latest refusal, with remedies that ask for what that resume asked for. */
function refusedResume(project: Project, { runId, refusal, cleanup }: RunDetail): string[] {
  if (!refusal) return [];
  const { at, problems, ...terms } = refusal;
  const asked = { ...project, options: { ...project.options, ...terms } };
  const subject = `A resume of this run was refused at ${formatTime(at)}`;
  return describeRefusal(cleanup?.isStopPending ? keepingStop(asked) : asked, runId, problems, subject);
}

function printRun(project: Project, run: RunDetail): void {
  const { runId, status, error, refusal, accepted = [] } = run;
  const asking = status === "RUNNING" ? run.steps.filter(takesReply) : [];
  const waits = describeWaits(run, asking);
  const facts = {
    Started: run.executionCount > 0 ? formatTime(run.startedAt) : undefined,
    Ended: run.endedAt && formatTime(run.endedAt),
    Date: formatTime(run.processingDate),
    Previous: run.previous && oneLine(describePrevious(run) as string),
    Executions: run.executionCount > 1 ? String(run.executionCount) : undefined,
    Sleeping: run.sleepingUntil && `until ${formatTime(run.sleepingUntil)}`,
    Waiting: waits.map((wait) => `for ${oneLine(wait)}`).join(`\n${" ".repeat(NAME_WIDTH)}`),
    Expired: run.expired && run.expiresAt ? formatTime(run.expiresAt) : undefined,
    Input: previewed(run.input),
    Output: previewed(run.output),
  };
  printResult(`${paintResult.bold(`Run ${oneLine(runId)} of job ${run.job}`)}: ${paintStatus(status)}`);
  for (const [name, value] of Object.entries(facts))
    if (value) printResult(`${paintResult.dim(name.padEnd(NAME_WIDTH))}${value}`);
  if (run.expired || run.executionCount === 0) return;
  printResult("");
  printTable(["STAGE", "STATUS", "CALLS", "RETRIES", "TOOK", "RESULT"], run.steps.map(rowOf));
  const failure = error ? describeFailure(project, { runId, status, error, isRefused: !!refusal }, false) : [];
  const acceptances = accepted.map((acceptance) => oneLine(describeAcceptance(acceptance)));
  for (const lines of [
    [
      ...runNotes(run).map(oneLine),
      ...(run.longLoops ? ["--round N counts a stretch of rounds that includes round N."] : []),
    ],
    run.steps.flatMap(failedItems),
    acceptances,
    replies(project, runId, asking),
    signals(project, run),
    inquiries(project, run),
    failure,
    refusedResume(project, run),
    finishingStop(project, run),
  ]) {
    if (lines.length > 0) printResult(["", ...lines].join("\n"));
  }
}

async function writeReport({ job, config }: Project, client: JobClient, run: RunDetail, file: string): Promise<void> {
  const usage = await Promise.all(run.executions.map(({ executionArn }) => client.usage(executionArn)));
  await writeFile(file, await renderReport(job, run, { config, usage })).catch((error) => {
    throw new UsageError(`--html cannot be written: ${error.message}.`);
  });
  note(`Wrote ${oneLine(file)}.`);
}

/** Prints a run for people or as JSON, or writes it as a page. */
export function showRun(given: Project, runId: string, { html, json, round }: ShowOptions): Promise<void> {
  return withRun(given, runId, async (client) => {
    const project = withConfigOf(given, await client.target.runs.get(runId));
    const run = await client.show(runId, { config: project.config, round });
    if (html !== undefined) await writeReport(project, client, run, html);
    if (json) {
      const output = run.status === "SUCCEEDED" ? await client.output(runId) : undefined;
      await printRunJson(
        client,
        { ...run, output },
        run.executions.map(({ executionArn }) => executionArn),
      );
    } else if (html === undefined) {
      printRun(project, run);
    }
  });
}
