import { existsSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { setImmediate } from "node:timers/promises";
import { type LoadedModule, loadJobs } from "../../bundle/load.ts";
import { packageRoot, shownPath } from "../../bundle/paths.ts";
import type { JobClient } from "../../client/index.ts";
import type { EmbeddedCloud } from "../../local/cloud/index.ts";
import { kindOf, UsageError } from "../../pipeline/errors.ts";
import type { TaskFunctions } from "../../pipeline/frame.ts";
import { type Job, namedSteps } from "../../pipeline/job.ts";
import { stepKindOf } from "../../pipeline/kinds.ts";
import { framesIn, type SourceLocation } from "../../pipeline/source.ts";
import { fileIn, readJsonArgument } from "../arguments/json-argument.ts";
import { DEFAULT_STATE_DIR, type JobOptions } from "../arguments/options.ts";
import { suggestion } from "../arguments/suggest.ts";

/** A job, with all that the command line says about it. */
export interface Project {
  /** The job's file, as the user wrote it. */
  readonly file: string;
  readonly options: JobOptions;
  readonly job: Job<unknown>;
  readonly exportName: string;
  readonly stateDir: string;
  /** Undefined without `--config`. */
  readonly config: unknown;
  readonly tasks: TaskFunctions;
  /** The user's files that all this was read from. */
  readonly sources: readonly string[];
}

/** A job that is ready to run, on the embedded cloud or on a stack. */
export interface Deployment {
  readonly client: JobClient;
  /** Waits for what starts or resumes a run, showing that run's progress. A local run gets its own settings. */
  follow<Result>(runId: string, begin: () => Promise<Result>): Promise<Result>;
  /** The embedded cloud, if the job is on one. */
  readonly cloud?: EmbeddedCloud;
}

const OUR_FOLDERS = ["bin", "lib", "dist"].map((folder) => join(packageRoot, folder, sep));

function isUsers({ file }: SourceLocation): boolean {
  return existsSync(file) && !file.includes("node_modules") && !OUR_FOLDERS.some((folder) => file.startsWith(folder));
}

async function load(file: string): Promise<LoadedModule> {
  const rejections: unknown[] = [];
  const collect = (reason: unknown): number => rejections.push(reason);
  process.on("unhandledRejection", collect);
  try {
    const module = await loadJobs(file);
    // An async function that the module calls fails in the turn after this one.
    await setImmediate();
    if (rejections.length > 0) throw rejections[0];
    return module;
  } catch (thrown) {
    const frame = framesIn(Object(thrown).stack).find(isUsers);
    const place = frame ? `${shownPath(frame.file)}:${frame.line}:${frame.column}: ` : "";
    if (thrown instanceof UsageError) throw new UsageError(place + thrown.message);
    throw new UsageError(`${place}${String(thrown)} (thrown while loading ${file})`);
  } finally {
    process.off("unhandledRejection", collect);
  }
}

function pickJob(file: string, { jobs }: LoadedModule, name: string | undefined): Job {
  if (jobs.length === 0) {
    throw new UsageError(`${file} exports no job. Add one: export default job("name", pipeline);`);
  }
  const names = jobs.map((job) => job.name);
  const [job, other] = jobs.filter((candidate) => name === undefined || candidate.name === name);
  if (!job) throw new UsageError(`${file} exports no job "${name}". ${suggestion(name as string, names)}`);
  if (!other) return job;
  if (names.every((each) => each === job.name) || name !== undefined) {
    throw new UsageError(`${file} exports two jobs named "${job.name}". Rename one.`);
  }
  throw new UsageError(`${file} exports several jobs: ${names.join(", ")}. Pick one with --job.`);
}

function tasksOf({ exports: { tasks } }: LoadedModule, tasksFile: string | undefined): TaskFunctions {
  if (kindOf(tasks) === "object") return tasks as TaskFunctions;
  if (tasksFile === undefined) return {};
  throw new UsageError(`${tasksFile} has no tasks. Add them: export const tasks = { name: (input) => output };`);
}

/** The project with the tasks that another file exports. */
export async function withTasksFrom(project: Project, file: string): Promise<Project> {
  const module = await load(file);
  const sources = [...project.sources, ...module.inputs];
  return { ...project, options: { ...project.options, tasks: file }, tasks: tasksOf(module, file), sources };
}

async function projectOf(file: string, module: LoadedModule, options: JobOptions): Promise<Project> {
  const job = pickJob(file, module, options.job);
  const project = {
    file,
    options,
    job: job as Job<unknown>,
    exportName: Object.keys(module.exports).find((name) => module.exports[name] === job) as string,
    stateDir: options.stateDir ?? DEFAULT_STATE_DIR,
    config: await readJsonArgument("--config", options.config),
    tasks: tasksOf(module, undefined),
    sources: [...module.inputs, fileIn(options.config) ?? []].flat(),
  };
  return options.tasks === undefined ? project : withTasksFrom(project, options.tasks);
}

/** Loads a job's file and the files that its options name. It stores nothing. */
export async function openProject(file: string, options: JobOptions): Promise<Project> {
  return projectOf(file, await load(file), options);
}

/** Like `openProject`, for each job that the file exports. */
export async function openProjects(file: string, options: JobOptions): Promise<Project[]> {
  const module = await load(file);
  if (module.jobs.length < 2) return [await projectOf(file, module, options)];
  return Promise.all(module.jobs.map(({ name }) => projectOf(file, module, { ...options, job: name })));
}

/** Refuses a name that is not one of the job's steps, or not one of the given kind. */
export function requireStep({ job }: Project, name: string, kind?: "callback" | "waitFor"): void {
  const names = [...namedSteps(job.pipeline.node).values()].flatMap((step) =>
    kind && stepKindOf(step) !== kind ? [] : step.name,
  );
  if (names.includes(name)) return;
  throw new UsageError(`Job "${job.name}" has no ${kind ?? "stage"} "${name}". ${suggestion(name, names)}`);
}

/** Where a state folder keeps its bundles. */
export function bundleFolder(stateDir: string): string {
  return join(stateDir, "bundles");
}

/** Whether there may be runs to find. Opening a state folder that has none would create it. */
export function mayHaveRuns({ options, stateDir }: Pick<Project, "options" | "stateDir">): boolean {
  return options.stack !== undefined || existsSync(bundleFolder(stateDir));
}

/** Like `mayHaveRuns`, for a command that makes no state folder. A misspelled one must not pass for one with no runs. */
export function hasRunsToRead(project: Pick<Project, "options" | "stateDir">): boolean {
  const named = project.options.stateDir;
  if (named === undefined || (existsSync(named) && statSync(named).isDirectory())) return mayHaveRuns(project);
  throw new UsageError(`There is no folder ${named}. Give the --state-dir that the runs were started with.`);
}

/** Refuses to look for a run where none has ever been started. */
export function requireStateFolder(project: Project, runId: string): void {
  if (hasRunsToRead(project)) return;
  throw new UsageError(
    `There is no run "${runId}", because ${project.stateDir} holds no runs. ` +
      "Work in the folder where the run was started, or give its --state-dir or --stack.",
  );
}

/** Refuses a `--stage` that no error can name. A map's errors name the step that it comes after. */
export function requireFailingStage(project: Project, stage: string | undefined): void {
  if (stage !== undefined && !stage.includes(" after ")) requireStep(project, stage);
}
