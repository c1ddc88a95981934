/** The version of everything that we store. Each item carries it as `v`. */
export const FORMAT_VERSION = 2;

/** The keys of the table. But for a limit's, every partition key starts with the job's name and `#`, which lets IAM tell jobs apart. */
export const TABLE_KEYS = { partition: "pk", sort: "sk", timeToLive: "ttl" } as const;

/** The attribute of a run's record that names the execution which owns the run. */
export const OWNER_ATTRIBUTE = "owner";

/** The attributes of a run's record that say which window it is for and how it stands. Its output is not among them. */
export const WINDOW_ATTRIBUTES = ["status", "run", "v"] as const;

/** The index that lists a job's runs by status and start time. It projects only its keys. */
export const RUNS_INDEX = { name: "runs", partition: "listPk", sort: "listSk" } as const;

/** The partition that holds everything about one run but its journals. */
export function runPartition(job: string, runId: string): string {
  return `${job}#${runId}`;
}

/** The partition, beside a run's own, that says who is at work in its sagas. No run id holds a tab. */
export function workingPartition(run: string): string {
  return `${run}\tworking`;
}

/** The one partition that a sweep reads, whose items are deleted. No run id holds a tab. */
export function waitingPartition(job: string): string {
  return runPartition(job, "\twaiting");
}

/** The partition of a job's notes. A run id has no control characters, so no run has it. */
export function notesPartition(job: string): string {
  return runPartition(job, "\tschedule");
}

/** The start of the S3 keys of a job's large values: those of runs with a retention, or of runs kept for ever. */
export function blobPrefix(job: string, expiring: boolean): string {
  return `${job}/${expiring ? "expiring" : "kept"}/`;
}
