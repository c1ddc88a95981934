// The rules for a schedule's `after`, which the construct and the client both hold it to.
import { UsageError } from "../../pipeline/errors.ts";
import { isJob, JOB_NAME } from "../../pipeline/job.ts";

// Their tables are named in a Lambda's environment, which holds 4 KB.
const MOST_UPSTREAM_JOBS = 10;

function circleOf(jobs: readonly string[]): UsageError {
  const [first, ...rest] = jobs.map((name) => `"${name}"`);
  return new UsageError(
    `Job ${first} waits for ${rest.join(", which waits for ")}, so none of its times could start. ` +
      "Take one of these out of its schedule's `after`.",
  );
}

/** Refuses an `after` that is not a list of other jobs' names. */
export function requireAfter(job: string, after: unknown): void {
  const subject = `The \`after\` of job "${job}"`;
  const wrong = [after].flat().filter((name) => typeof name !== "string" || !JOB_NAME.test(name));
  if (!Array.isArray(after) || wrong.length > 0) {
    const given = wrong.length > 0 ? wrong[0] : after;
    const found = isJob(given) ? `the job "${given.name}" itself` : JSON.stringify(given);
    throw new UsageError(`${subject} must be a list of jobs' names, such as ["orders"], but it has ${found}.`);
  }
  const repeated = after.find((name, at) => after.indexOf(name) !== at);
  if (repeated) throw new UsageError(`${subject} names "${repeated}" twice. Leave one out.`);
  if (after.length > MOST_UPSTREAM_JOBS) {
    throw new UsageError(
      `${subject} names ${after.length} jobs, and the most is ${MOST_UPSTREAM_JOBS}. ` +
        "Gather some in a job of their own, and wait for that.",
    );
  }
  if (after.includes(job)) throw circleOf([job, job]);
}

/** The refusal of a job that waits, through others, for one that waits for itself. */
export function findCircle<Node>(
  from: Node,
  upstreamOf: (node: Node) => readonly Node[],
  nameOf: (node: Node) => string,
): UsageError | undefined {
  const cleared = new Set<Node>();
  function follow(node: Node, path: readonly Node[]): UsageError | undefined {
    if (path.includes(node)) return circleOf([...path, node].map(nameOf));
    if (cleared.has(node)) return undefined;
    for (const next of upstreamOf(node)) {
      const circle = follow(next, [...path, node]);
      if (circle) return circle;
    }
    cleared.add(node);
    return undefined;
  }
  return follow(from, []);
}
