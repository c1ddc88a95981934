import type { StandardSchemaV1 } from "@standard-schema/spec";
import { type Concurrency, requireConcurrency } from "./concurrency.ts";
import { requireNumber, requireOptions, UsageError } from "./errors.ts";
import { isNamed } from "./kinds.ts";
import { limitsIn } from "./limit.ts";
import { wiringOf } from "./needs.ts";
import { type NamedNode, type Node, walk } from "./node.ts";
import type { Pipeline } from "./pipeline.ts";
import { type JobRunOptions, runnerOf } from "./run-job.ts";
import { outline, type Site } from "./site.ts";
import { type CallSite, callSite, describeSource } from "./source.ts";
import { nodesOf } from "./step.ts";
import { checkUndos } from "./undoing.ts";
import { requireSchema } from "./validate.ts";

/** When a job runs by itself. Each scheduled time is one run. */
export interface Schedule {
  /** Five-field Unix cron. */
  readonly cron: string;
  /** An IANA time zone. @default "UTC" */
  readonly timeZone?: string;
  /** An ISO date: missed times from the start of that day are run. @default the first deploy */
  readonly since?: string;
  /** Whether to run every missed time, oldest first, or only the newest. @default "all" */
  readonly catchUp?: "all" | "latest";
  /** The names of scheduled jobs. A time starts only once succeeded runs of each cover its window. @default none */
  readonly after?: readonly string[];
}

/** What a job's name is made of. */
export const JOB_NAME = /^[A-Za-z0-9][\w-]{0,63}$/;

/** What a job has besides its pipeline. */
export interface JobOptions<Raw, In> {
  /** A Standard Schema for the job's input. The pipeline receives what the schema returns. */
  readonly input?: StandardSchemaV1<Raw, In>;
  /** @default the job runs only when it is started */
  readonly schedule?: Schedule;
  /** After this long, not counting any time in a queue, the run is stopped as TIMED_OUT. A resume has as long again. @default none */
  readonly timeoutMs?: number;
  /** How many runs may go on at once. @default any number */
  readonly concurrency?: Concurrency<In>;
}

/** The unit that is deployed, and whose runs are recorded. */
export interface Job<In = never, Out = unknown, Needs = never> {
  readonly kind: "stepline.job";
  readonly name: string;
  /** The pipeline, which takes the input as the schema returns it. */
  readonly pipeline: Pipeline<never, Out, Needs>;
  readonly input: StandardSchemaV1 | undefined;
  readonly schedule: Schedule | undefined;
  readonly timeoutMs: number | undefined;
  readonly concurrency: Concurrency | undefined;
  readonly source: CallSite;
  /** Runs the job in this process, with no checkpoints. Its input is checked, and its `concurrency` holds. */
  readonly run: (input: In, options?: JobRunOptions<Needs>) => Promise<Out>;
  /** Carries the types; it does not exist at run time. */
  readonly "~types"?: (input: In, config: Needs) => Out;
}

/** Every stage, callback and task of a tree by name, refusing two different ones with the same name. */
export function namedSteps(root: Node): Map<string, NamedNode> {
  const steps = new Map<string, NamedNode>();
  for (const node of walk(root).filter(isNamed)) {
    const other = steps.get(node.name);
    if (other && other.source !== node.source) {
      throw new UsageError(
        `Two different stages are named "${node.name}": at ${describeSource(other.source)} and at ` +
          `${describeSource(node.source)}. Names key checkpoints: rename one, or define it once and use it twice.`,
      );
    }
    steps.set(node.name, node);
  }
  const heirs = new Map<string, string>();
  for (const { name, formerNames } of steps.values()) {
    for (const former of formerNames) {
      const rival = steps.has(former) ? former : heirs.get(former);
      if (rival !== undefined && rival !== name) {
        throw new UsageError(
          `"${name}" is renamed from "${former}", but "${rival}" would take that work too. Give it to only one of them.`,
        );
      }
      heirs.set(former, name);
    }
  }
  return steps;
}

/** Refuses needs that could not be met, and undos that would not run. */
function checkWiring(root: Node): void {
  if (!walk(root).some((node) => node.kind === "undo" || (node.kind === "stage" && node.needs))) return;
  const site = outline(root) as Site;
  checkUndos(site);
  wiringOf(site);
}

/** Names a pipeline as a job. Export it, so that the CLI can run it and the CDK can deploy it. */
export function job<In, Out, Needs, Raw = In>(
  name: string,
  pipeline: Pipeline<In, Out, Needs>,
  options: JobOptions<Raw, NoInfer<In>> = {},
): Job<Raw, Out, Needs> {
  if (typeof name !== "string" || !JOB_NAME.test(name)) {
    throw new UsageError(`A job's name is 1 to 64 letters, digits, "-" or "_", but it is ${JSON.stringify(name)}.`);
  }
  requireOptions(`Job "${name}"`, options, ["input", "schedule", "concurrency", "timeoutMs"]);
  const { input, schedule, concurrency, timeoutMs } = options;
  requireNumber(`timeoutMs of job "${name}"`, timeoutMs ?? 1, 1, "number");
  requireSchema(`The input of job "${name}"`, input);
  requireConcurrency(name, concurrency);
  limitsIn([...namedSteps(nodesOf(`Job "${name}"`, [pipeline])[0] as Node).values()]);
  checkWiring(pipeline.node);
  const parts = { name, pipeline, input, schedule, concurrency, timeoutMs, source: callSite() };
  return Object.freeze({ kind: "stepline.job", ...parts, run: runnerOf(parts) as Job<Raw, Out, Needs>["run"] });
}

/** Whether a value is a job, also if another copy of this library made it. */
export function isJob(value: unknown): value is Job {
  return (value as Job | undefined)?.kind === "stepline.job";
}
