import type { Job } from "../../pipeline/job.ts";
import type { RunDetail } from "../detail.ts";
import type { ShowOptions } from "../show/index.ts";
import type { ExecutionUsage } from "../usage.ts";

/** What a report takes besides the run. */
export interface ReportOptions extends ShowOptions {
  /** The usage of each of `run.executions`, in the same order. @default the page has no bill */
  readonly usage?: readonly ExecutionUsage[];
}

/** One self-contained HTML page of a run. It has no script, and loads nothing. */
export async function renderReport(job: Job, run: RunDetail, options: ReportOptions = {}): Promise<string> {
  const { reportPage } = await import("./page.ts");
  return reportPage(job, run, options);
}
