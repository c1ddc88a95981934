// What `--dry-run` prints for a resume or a repair.

import type { ResumePreview, StepPreview } from "../../client/index.ts";
import type { Project } from "../jobs/project.ts";
import { pendingStopLines } from "./failure.ts";
import { useLabel } from "./format.ts";
import { describeRefusal } from "./refusal.ts";
import { countItems, describeRepeats } from "./resume-words.ts";
import { printTable } from "./table.ts";
import { oneLine, paintResult, printResult } from "./terminal.ts";

/** A preview, with what the command line knows besides. */
export interface DryRun extends ResumePreview {
  /** The paths of the keys in which the config differs from the run's. Null if the run does not remember its config. */
  readonly changedConfigKeys: readonly string[] | null;
}

const ACTIONS: Readonly<Record<StepPreview["action"], string>> = {
  reuse: paintResult.green("reused"),
  run: paintResult.cyan("run"),
  refuse: paintResult.red("refused"),
  skip: paintResult.dim("skipped"),
};

function rowOf(step: StepPreview): string[] {
  const { key, action, reason, items } = step;
  const counts = items?.reused ? ` ${countItems(step, items.reused)} would be reused.` : "";
  const why = action === "refuse" ? "See below." : reason + counts;
  return [useLabel(key), ACTIONS[action], why];
}

function conclusion(project: Project, { runId, verdict, status, problems, waitsFor, failsWith }: DryRun): string[] {
  if (verdict === "refuse") return describeRefusal(project, runId, problems, `Run ${runId} would be refused`);
  if (verdict === "nothing") {
    const succeeded = project.options.repair ? "has no failed item to repair" : "has succeeded";
    return [oneLine(`Run ${runId} ${status === "RUNNING" ? "is running" : succeeded}, so nothing would run.`)];
  }
  if (failsWith) return [oneLine(`Run ${runId} would go on, and then fail: ${failsWith}`)];
  const calls = waitsFor.map((step) => `"${step}"`).join(", ");
  return [oneLine(`Run ${runId} would go on${calls && `, once an earlier execution's call of ${calls} has ended`}.`)];
}

/** Prints what would become of each step, and of the run. */
export function printDryRun(project: Project, dryRun: DryRun): void {
  const { steps, changedConfigKeys } = dryRun;
  printTable(["STAGE", "WOULD BE", "WHY"], steps.map(rowOf));
  const config = changedConfigKeys?.length
    ? [oneLine(`The config has changed at ${changedConfigKeys.join(", ")}.`)]
    : [];
  const stop = dryRun.isStopPending ? pendingStopLines(project, dryRun.runId) : [];
  const repeats = [describeRepeats(dryRun) ?? []].flat();
  printResult(["", ...config, ...stop, ...repeats, ...conclusion(project, dryRun)].join("\n"));
}
