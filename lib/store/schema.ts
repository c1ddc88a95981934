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

/** The start of the S3 keys of a job's large values: those of runs with a retention, or of runs kept for ever. */
export function blobPrefix(job: string, expiring: boolean): string {
  return `${job}/${expiring ? "expiring" : "kept"}/`;
}
