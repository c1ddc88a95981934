import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import type { CloudOptions, EmbeddedCloud } from "../../../local/cloud/index.ts";
import { publishHolds } from "../../jobs/held-runs.ts";
import { Deployer, startLocalCloud } from "../../jobs/local-job.ts";
import type { Project } from "../../jobs/project.ts";
import type { Hosted, Work } from "../page-job.ts";
import { HANDOVER_MS, type LocalReader } from "./reader.ts";

/** One time that the page holds the state folder. */
interface Tenure {
  readonly cloud: Promise<EmbeddedCloud>;
  readonly deployers: Map<string, Deployer>;
  readonly ended: AbortController;
  /** The ARNs of the executions that were started in it. */
  readonly executions: Set<string>;
  /** How many activities and executions need the cloud. */
  users: number;
}

/**
 * Runs the page's local work on one embedded cloud, which is open only while there is some. A command that wants the
 * state folder gets it at once: the work is interrupted, as by Ctrl-C, and is given again when the folder is free.
 */
export class LocalHost {
  readonly #stateDir: string;
  readonly #reader: LocalReader;
  /** For each activity that is under way, the executions of each tenure that it has had. */
  readonly #hosted = new Map<Hosted, ReadonlySet<string>[]>();
  #tenure: Tenure | undefined;
  #closing: Promise<unknown> = Promise.resolve();
  #hasFolder = false;
  #isClosed = false;

  constructor(stateDir: string, reader: LocalReader) {
    this.#stateDir = stateDir;
    this.#reader = reader;
  }

  /** Deploys a project and does some work on it, as often as it takes for the work to end uninterrupted. */
  async host(project: Project, activity: Hosted, work: Work): Promise<void> {
    this.#hosted.set(activity, []);
    await this.#persist(project, activity, work).finally(() => {
      this.#hosted.delete(activity);
      this.#publishHolds();
    });
  }

  #publishHolds(): void {
    const holds = [...(this.#isClosed ? [] : this.#hosted)]
      .map(([{ runId }, tenures]) => ({ runId, executionArns: tenures.flatMap((arns) => [...arns]) }))
      .filter(({ executionArns }) => executionArns.length > 0);
    try {
      publishHolds(this.#stateDir, holds);
    } catch {
      // The folder must be let go of even if its disk is full. The runs then stay interrupted.
    }
  }

  async #persist(project: Project, activity: Hosted, work: Work): Promise<void> {
    while (!this.#isClosed) {
      this.#tenure ??= this.#begin(project);
      const tenure = this.#tenure;
      this.#hosted.get(activity)?.push(tenure.executions);
      const signal = AbortSignal.any([tenure.ended.signal, activity.abandoned]);
      const attempt = async (): Promise<void> => {
        activity.isWaiting = true;
        const cloud = await tenure.cloud;
        signal.throwIfAborted();
        activity.isWaiting = false;
        const deployer = tenure.deployers.get(project.job.name) ?? new Deployer(cloud);
        tenure.deployers.set(project.job.name, deployer);
        const deployment = await deployer.deploy(project, activity.runId);
        signal.throwIfAborted();
        await work(deployment, signal);
      };
      const isInterrupted = Promise.race([attempt(), once(signal, "abort")]).then(
        () => signal.aborted,
        (error) => signal.aborted || Promise.reject(error),
      );
      void this.#keepFor(tenure, isInterrupted);
      if (!(await isInterrupted) || activity.abandoned.aborted) return;
      activity.isWaiting = true;
      await this.#closing;
      await setTimeout(HANDOVER_MS, undefined, { signal: activity.abandoned });
    }
  }

  /** Interrupts whatever runs, for good. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#publishHolds();
    if (this.#tenure) this.#end(this.#tenure);
    // A cloud that is still waiting for the folder has nothing to close.
    if (this.#hasFolder) await this.#closing;
  }

  #begin(project: Project): Tenure {
    const start = async (): Promise<EmbeddedCloud> => {
      await this.#closing;
      const options: CloudOptions = {
        onWanted: () => this.#end(tenure),
        // A run may outlive the work that started it.
        onHistory: (executionArn, { type }) => {
          if (type !== "ExecutionStarted") return;
          tenure.executions.add(executionArn);
          if (tenure.ended.signal.aborted) this.#publishHolds();
          const finished = tenure.cloud.then((cloud) => cloud.finished(executionArn));
          void this.#keepFor(tenure, finished);
        },
      };
      this.#hasFolder = false;
      const cloud = await this.#reader.makeWayFor(() => startLocalCloud(project, options));
      this.#hasFolder = true;
      return cloud;
    };
    const tenure: Tenure = {
      cloud: start(),
      deployers: new Map(),
      ended: new AbortController(),
      executions: new Set(),
      users: 0,
    };
    return tenure;
  }

  async #keepFor(tenure: Tenure, use: Promise<unknown>): Promise<void> {
    tenure.users++;
    await use.catch(() => {});
    // Stages that outlive a failure are left to store their results.
    await tenure.cloud.then((cloud) => cloud.drain()).catch(() => {});
    if (--tenure.users === 0) this.#end(tenure);
  }

  #end(tenure: Tenure): void {
    if (tenure.ended.signal.aborted) return;
    this.#tenure = undefined;
    this.#publishHolds();
    tenure.ended.abort();
    this.#closing = tenure.cloud.then((cloud) => cloud.close()).catch(() => {});
  }
}
