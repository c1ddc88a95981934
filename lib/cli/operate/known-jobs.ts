// Finds jobs without their files: a stack names its jobs in its outputs, and a state folder remembers those it has run.
import { existsSync, readdirSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { publishFile, readJson } from "../../bundle/files.ts";
import { shownPath } from "../../bundle/paths.ts";
import { pass } from "../../pipeline/combinators.ts";
import { type Job, job, type Schedule } from "../../pipeline/job.ts";
import type { Project } from "../jobs/project.ts";

/** A job, with what the commands that are printed for it need. */
export type KnownJob = Pick<Project, "job" | "file" | "options">;

interface Remembered {
  readonly v: 1;
  readonly name: string;
  readonly schedule?: Schedule;
  /** From the state folder, so that the project can move. */
  readonly file: string;
  /** Whether it was picked with `--job`, which the commands that are printed for it then need too. */
  readonly isPicked?: boolean;
}

const folderIn = (stateDir: string): string => join(stateDir, "jobs");

/** A job of which only the name and the schedule are known. That is enough to list its runs. */
export function outlinedJob(name: string, schedule: Schedule | undefined): Job<unknown> {
  return job(name, pass(), { schedule });
}

/** Notes in the state folder that a job has been deployed there. */
export function rememberJob({ job: { name, schedule }, file, stateDir, options }: Project): void {
  const isPicked = options.job !== undefined;
  const remembered: Remembered = { v: 1, name, schedule, file: relative(stateDir, file), isPicked };
  publishFile(join(folderIn(stateDir), `${name}.json`), JSON.stringify(remembered), 0o600);
}

/** The jobs that have been deployed in a state folder, by name. */
export function rememberedJobs(stateDir: string): KnownJob[] {
  const folder = folderIn(stateDir);
  const files = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return files
    .sort()
    .flatMap((name) => readJson<Remembered>(join(folder, name)) ?? [])
    .map(({ name, schedule, file, isPicked }) => ({
      job: outlinedJob(name, schedule),
      file: shownPath(resolve(stateDir, file)),
      options: { job: isPicked ? name : undefined },
    }));
}
