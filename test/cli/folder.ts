import { onTestFinished } from "vitest";
import { Folder, PRELUDE } from "./harness.ts";

/** A folder that is removed after the test. Given a job's source, it has that as job.ts. */
export function folder(job?: string, files: Record<string, string | Buffer> = {}) {
  const made = new Folder(job === undefined ? files : { "job.ts": PRELUDE + job, ...files });
  onTestFinished(() => made.remove());
  return made;
}
