import { EventEmitter, once } from "node:events";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { CreateTableCommand } from "@aws-sdk/client-dynamodb";
import type { Target } from "../../client/deployment.ts";
import { JobClient } from "../../client/index.ts";
import { type CloudOptions, type EmbeddedCloud, reachCloud, startCloud } from "../../local/cloud/index.ts";
import { deployLocally, LOCAL_TABLE, localConnection, localDefinition, localFunctionName } from "../../local/deploy.ts";
import { UsageError } from "../../pipeline/errors.ts";
import { namedSteps } from "../../pipeline/job.ts";
import { callAws } from "../../store/fault.ts";
import type { RunRecord } from "../../store/runs.ts";
import { planJob } from "../../synth/index.ts";
import { rememberJob } from "../operate/known-jobs.ts";
import { overruns } from "../output/overruns.ts";
import type { Progress } from "../output/progress.ts";
import { note, oneLine, paint } from "../output/terminal.ts";
import { heldIn } from "./held-runs.ts";
import { bundleFolder, type Deployment, mayHaveRuns, type Project } from "./project.ts";
import { type RunSettings, rememberSettings, settingsOf, withSettingsOf } from "./run-settings.ts";

function createStateFolder(stateDir: string): void {
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    // A folder that holds anything else is not ours to hide from git.
    if (readdirSync(stateDir).length === 0) writeFileSync(join(stateDir, ".gitignore"), "*\n");
  } catch (error) {
    throw new UsageError(`Cannot keep runs in ${stateDir} (${(error as Error).message}). Give another --state-dir.`);
  }
}

/** Makes a state folder with its table, unless a run has. */
export async function prepareStateFolder(project: Project): Promise<void> {
  if (mayHaveRuns(project)) return;
  const { stateDir, job } = project;
  createStateFolder(stateDir);
  const cloud = await reachCloud({ stateDir });
  try {
    const created = localConnection(cloud, job).clients.dynamodb.send(new CreateTableCommand(LOCAL_TABLE));
    await callAws("create the table", created, "ResourceInUseException");
  } finally {
    await cloud.close();
  }
}

function requireDeployable({ job, file, config = {}, tasks, options }: Project): void {
  const plan = planJob(job, config);
  const unfilled = plan.taskNames.find((name) => !Object.hasOwn(tasks, name) || typeof tasks[name] !== "function");
  if (unfilled !== undefined) {
    throw new UsageError(
      `Task "${unfilled}" is not filled. Add this to ${options.tasks ?? `${file}, or to a file given as --tasks`}: ` +
        `export const tasks = { ${JSON.stringify(unfilled)}: (input) => output };`,
    );
  }
  localDefinition(plan, { config, type: options.type });
}

function deploy(cloud: EmbeddedCloud, project: Project): Promise<JobClient> {
  const { job, file, exportName, stateDir, config, options } = project;
  const { type, stageTimeout } = options;
  requireDeployable(project);
  rememberJob(project);
  return deployLocally(cloud, job, {
    bundleDir: bundleFolder(stateDir),
    pruneBundles: true,
    lenient: true,
    entry: { file, exportName },
    externals: options.externals?.split(",").filter(Boolean),
    config,
    tasks: project.tasks,
    type,
    timeoutMs: () => stageTimeout && Math.ceil(stageTimeout * 1000),
  });
}

function noteRecalled(runId: string, given: RunSettings, inUse: RunSettings): void {
  const names = Object.keys(inUse) as (keyof RunSettings)[];
  const flags = names.filter((name) => given[name] === undefined && inUse[name] !== undefined);
  if (flags.length > 0) note(paint.dim(`Run ${oneLine(runId)} keeps the --${flags.join(" and --")} that it had.`));
}

async function storedRun(cloud: EmbeddedCloud, project: Project, runId?: string): Promise<RunRecord | undefined> {
  if (runId === undefined || !mayHaveRuns(project)) return undefined;
  return new JobClient(project.job, localConnection(cloud, project.job)).target.runs.get(runId);
}

const begun = (runId: string): string => `begun ${runId}`;

/** Deploys one job on one cloud, anew whenever a run needs other code or settings. Runs in flight keep theirs. */
export class Deployer {
  readonly #cloud: EmbeddedCloud;
  /** Tells when a run has its execution, and so needs the deployment no longer. */
  readonly #runs = new EventEmitter().setMaxListeners(0);
  #beginning: Promise<unknown> = Promise.resolve();
  #queue: Promise<unknown> = Promise.resolve();
  #deployed: { readonly project: Project; readonly client: JobClient } | undefined;

  constructor(cloud: EmbeddedCloud) {
    this.#cloud = cloud;
  }

  /** Deploys the job with the settings of the run that the work is about, if there is just one. */
  async deploy(project: Project, runId?: string): Promise<Deployment> {
    const first = await withSettingsOf(project, await storedRun(this.#cloud, project, runId));
    const { target } = await this.#inTurn(() => this.#put(first));
    // The cloud's hooks already report every run's progress.
    const follow: Deployment["follow"] = (id, begin) => this.#follow(project, target, id, begin);
    const onExecution = (id: string): unknown => this.#runs.emit(begun(id));
    const held = heldIn(project.stateDir);
    const client = new JobClient(project.job, { ...target, onExecution, ...held, aroundScheduledRun: follow });
    return { client, cloud: this.#cloud, follow };
  }

  async #follow<Result>(given: Project, target: Target, runId: string, begin: () => Promise<Result>): Promise<Result> {
    await this.#inTurn(async () => {
      const record = await target.runs.get(runId);
      const project = await withSettingsOf(given, record);
      await this.#put(project);
      noteRecalled(runId, settingsOf(given), settingsOf(project));
      rememberSettings(project, runId, record);
      this.#beginning = Promise.all([this.#beginning, once(this.#runs, begun(runId))]).then(() => {});
    });
    return begin().finally(() => this.#runs.emit(begun(runId)));
  }

  async #put(project: Project): Promise<JobClient> {
    const last = this.#deployed;
    if (last?.project.job === project.job && isDeepStrictEqual(settingsOf(last.project), settingsOf(project)))
      return last.client;
    await this.#beginning;
    this.#deployed = { project, client: await deploy(this.#cloud, project) };
    return this.#deployed.client;
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }
}

/** Starts an embedded cloud on a project's state folder. */
export function startLocalCloud(project: Project, options: CloudOptions): Promise<EmbeddedCloud> {
  // What cannot be deployed leaves no state folder behind.
  if (!mayHaveRuns(project)) requireDeployable(project);
  createStateFolder(project.stateDir);
  return startCloud({ stateDir: project.stateDir, virtualTime: project.options.skipWaits, ...options });
}

/** Deploys a job on the embedded cloud, with the settings of the run that the command is about, if there is just one. */
export async function deployOnEmbedded(project: Project, progress: Progress, runId?: string): Promise<Deployment> {
  const { job, stateDir } = project;
  const steps = new Map([...namedSteps(job.pipeline.node)].map(([name, step]) => [localFunctionName(job, name), step]));
  const warned = new Set<string>();
  const cloud = await startLocalCloud(project, {
    onWaiting: () => note(`Waiting for the other stepline process that is using ${oneLine(stateDir)}.`),
    onLog: (functionName, line) => progress.log(steps.get(functionName)?.name, line),
    onReport(functionName, report): void {
      for (const [about, text] of overruns(steps.get(functionName), report)) {
        if (!warned.has(about)) progress.say(paint.yellow(text));
        warned.add(about);
      }
    },
    onHistory: (executionArn, event) => progress.history(executionArn, event),
  });
  try {
    return await new Deployer(cloud).deploy(project, runId);
  } catch (error) {
    await cloud.close();
    throw error;
  }
}
