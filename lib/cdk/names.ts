import { closest } from "fastest-levenshtein";
import { UsageError } from "../pipeline/errors.ts";
import { type Job, namedSteps } from "../pipeline/job.ts";
import { has, isWaitFor } from "../pipeline/kinds.ts";

/** Refuses a name that is not one of the job's stages and callbacks, or tasks, in any branch of an `ifConfig`. */
export function requireStep(job: Job, kind: "stage" | "task", name: string): void {
  const steps = namedSteps(job.pipeline.node);
  const known = [...steps.values()]
    .filter((step) => (kind === "stage" ? has(step, "deployed") : step.kind === "task"))
    .map((step) => step.name);
  if (known.includes(name)) return;
  const guess = known.length > 0 ? ` Did you mean "${closest(name, known)}"?` : "";
  const otherKind = kind === "task" ? " It is a stage: see `stages`." : " It is a task: see `tasks`.";
  const found = steps.get(name);
  const hint = found && isWaitFor(found) ? " It is a waitFor, which the control function runs." : otherKind;
  throw new UsageError(`Job "${job.name}" has no ${kind} "${name}".${found ? hint : guess}`);
}
