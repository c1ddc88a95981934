import type { Job } from "../../pipeline/job.ts";
import type { RunDetail } from "../detail.ts";
import type { ReportOptions } from "./index.ts";

export declare function reportPage(job: Job, run: RunDetail, options: ReportOptions): Promise<string>;
