import { resolve } from "node:path";
import type { Job } from "../pipeline/job.ts";
import { locate } from "../pipeline/source.ts";

/** Where a job is exported. */
export interface JobEntry {
  readonly file: string;
  readonly exportName: string;
}

export function findJobEntry(job: Job, entry?: string): JobEntry {
  return { file: resolve(entry ?? locate(job.source)?.file ?? ""), exportName: "default" };
}
