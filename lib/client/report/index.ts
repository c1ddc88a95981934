import type { Job } from "../../pipeline/job.ts";
import type { RunDetail } from "../detail.ts";
import { printableMarkup } from "../printable.ts";
import type { ReportOptions } from "./page.ts";

export type { ReportOptions };

/** One self-contained HTML page of a run. It has no script, and loads nothing. */
export async function renderReport(job: Job, run: RunDetail, options: ReportOptions = {}): Promise<string> {
  const { reportPage } = await import("./page.ts");
  return printableMarkup(await reportPage(job, run, options));
}
