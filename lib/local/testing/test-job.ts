import { type Connection, JobClient } from "../../client/index.ts";
import { UsageError } from "../../pipeline/errors.ts";
import type { Job } from "../../pipeline/job.ts";
import type { RunFinished } from "../../store/events.ts";
import { codecsOf } from "../../store/run-store.ts";
import { planJob } from "../../synth/index.ts";
import type { Clock, EmbeddedCloud, Intercept } from "../cloud/index.ts";
import { deployLocally, type LocalOptions, localFunctionName } from "../deploy.ts";
import { type Checkpoint, checkpointsOf } from "./checkpoints.ts";
import { Harness } from "./harness.ts";
import type { Fault, FaultOptions, Replacement, StepCall, StepScript } from "./script.ts";
import { startTestCloud, type TestClockOptions, type TestCloud } from "./test-cloud.ts";

/** How to deploy a job for a test. */
export interface DeployOptions<Config>
  extends Pick<
    LocalOptions,
    "entry" | "tasks" | "type" | "retentionSeconds" | "timeoutMs" | "memoryMb" | "environment" | "externals"
  > {
  /** The job's config. */
  readonly config?: Config;
}

/** How to set a test up. */
export interface TestOptions<Config> extends DeployOptions<Config>, TestClockOptions {}

/** Options that may be left out, unless the pipeline needs config. */
type WithConfig<Options, Config> =
  Record<never, never> extends Config ? [options?: Options] : [options: Options & { readonly config: Config }];

interface Setup extends TestCloud {
  readonly harness: Harness;
}

async function deploy<In, Out, Config>(
  setup: Setup,
  job: Job<In, Out, Config>,
  options: DeployOptions<Config>,
): Promise<TestJob<In, Out, Config>> {
  const { cloud, harness, harnesses, folder } = setup;
  const plan = planJob(job, options.config ?? {});
  if ((harnesses.get(job.name) ?? harness) !== harness) {
    throw new UsageError(
      `This cloud already has a job named "${job.name}". To replace it, call redeploy on that job's TestJob.`,
    );
  }
  harnesses.set(job.name, harness);
  harness.plans.set(plan.shape, { plan, codecs: codecsOf(job) });
  for (const step of [...plan.functions, ...plan.taskNames]) {
    harness.functions.set(localFunctionName(job, step), { step, isTask: plan.taskNames.includes(step) });
  }
  const given = new Map(Object.entries(options.tasks ?? {}));
  const fill =
    (step: string) =>
    (input: unknown): unknown => {
      const fn = harness.script(step).replacement ?? given.get(step);
      return (fn as (input: unknown) => unknown)(input);
    };
  const tasks = Object.fromEntries([...given.keys()].map((step) => [step, fill(step)]));
  const { target } = await deployLocally(cloud, job, { ...options, tasks, bundleDir: folder });
  return new TestJob(job, target, setup, options);
}

/** A job on a test's embedded cloud, on virtual time: a client, with ways to stub and watch its stages. */
export class TestJob<In = unknown, Out = unknown, Config = unknown> extends JobClient<In, Out> {
  readonly #setup: Setup;
  readonly #options: DeployOptions<Config>;

  /** Use `testJob`. */
  constructor(job: Job<In, Out, Config>, connection: Connection, setup: Setup, options: DeployOptions<Config>) {
    super(job, connection);
    this.#setup = setup;
    this.#options = options;
  }

  /** The cloud's clock, which stages' `Date` follows. It jumps over waits by itself; `advance` moves it further. */
  get clock(): Clock {
    return this.#setup.cloud.clock;
  }

  /** The cloud itself. */
  get cloud(): EmbeddedCloud {
    return this.#setup.cloud;
  }

  /** Hooks around the whole cloud's invocations and AWS requests, for faults that `inject` does not cover. */
  get intercept(): Intercept {
    return this.#setup.intercept;
  }

  /** The log lines of the job's Lambdas so far. A line that is not JSON is `{ message }`. */
  get logs(): readonly Record<string, unknown>[] {
    return this.#setup.harness.logs;
  }

  /** The `Run Finished` events of the job's runs that have succeeded. */
  get events(): readonly RunFinished[] {
    return this.#setup.harness.events;
  }

  /** Runs a function of the test's in place of a step's own. Schemas, retries and checkpoints still apply. */
  replace(step: string, replacement: Replacement): this {
    this.#script(step).replacement = replacement;
    return this;
  }

  /** Makes a step's next call fail: with an error, or by a throttle, a timeout or a crash. */
  inject(step: string, fault: Fault, options: FaultOptions = {}): this {
    this.#script(step).inject(fault, options);
    return this;
  }

  /** Drops a step's replacement and the faults that it has not met yet. */
  restore(step: string): this {
    this.#script(step).restore();
    return this;
  }

  /** The calls of a step so far, across runs and resumes. */
  calls(step: string): readonly StepCall[] {
    return [...this.#script(step).calls];
  }

  /** Waits for a step's nth call. After that of a callback, it is ready for its reply. */
  called(step: string, nth = 1): Promise<StepCall> {
    this.#script(step);
    return this.#setup.harness.call(step, nth);
  }

  /** The results that a run has stored. */
  checkpoints(runId: string): Promise<Checkpoint[]> {
    return checkpointsOf(this.target, runId);
  }

  /** Deploys other code or config on the same cloud, keeping its runs, calls, replacements and faults. */
  redeploy<NextIn, NextOut, NextConfig>(
    job: Job<NextIn, NextOut, NextConfig>,
    options: DeployOptions<NextConfig> = {},
  ): Promise<TestJob<NextIn, NextOut, NextConfig>> {
    return deploy(this.#setup, job, { ...(this.#options as object), entry: undefined, ...options });
  }

  /** Deploys another job on the same cloud, with the same table and clock. Its stubs, calls and logs are its own. */
  async addJob<OtherIn, OtherOut, OtherConfig>(
    job: Job<OtherIn, OtherOut, OtherConfig>,
    ...[options = {}]: WithConfig<DeployOptions<NoInfer<OtherConfig>>, NoInfer<OtherConfig>>
  ): Promise<TestJob<OtherIn, OtherOut, OtherConfig>> {
    const harness = new Harness();
    const { harnesses } = this.#setup;
    try {
      return await deploy({ ...this.#setup, harness }, job, options);
    } catch (error) {
      if (harnesses.get(job.name) === harness) harnesses.delete(job.name);
      throw error;
    }
  }

  /** Stops the cloud, with every job on it, and removes what it wrote. */
  close(): Promise<void> {
    return this.#setup.close();
  }

  /** Closes at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #script(step: string): StepScript {
    const { harness } = this.#setup;
    const steps = new Set([...harness.functions.values()].map((known) => known.step));
    if (steps.has(step)) return harness.script(step);
    const names = [...steps].map((name) => `"${name}"`).join(", ");
    throw new UsageError(`Job "${this.target.job.name}" has no step "${step}". Its steps are ${names}.`);
  }
}

/** Bundles a job and deploys it on a new embedded cloud. Tests that each have their own can run in parallel. */
export async function testJob<In, Out, Config>(
  job: Job<In, Out, Config>,
  ...[options = {}]: WithConfig<TestOptions<NoInfer<Config>>, NoInfer<Config>>
): Promise<TestJob<In, Out, Config>> {
  const testCloud = await startTestCloud(options);
  try {
    return await deploy({ ...testCloud, harness: new Harness() }, job, options);
  } catch (error) {
    await testCloud.close();
    throw error;
  }
}
