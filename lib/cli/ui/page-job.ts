import type { JobClient } from "../../client/index.ts";
import { UsageError } from "../../pipeline/errors.ts";
import { namedSteps } from "../../pipeline/job.ts";
import { stepKindOf } from "../../pipeline/kinds.ts";
import type { Deployment, Project } from "../jobs/project.ts";

/** The values of an address's query. Those that are empty are left out. */
export type Query = Readonly<Record<string, string | number | undefined | readonly string[]>>;

/** Starts or resumes runs. If `signal` interrupts it, it may be called again, and is then to go on where it was. */
export type Work = (deployment: Deployment, signal: AbortSignal) => Promise<void>;

/** What the place that does some work knows of it. */
export interface Hosted {
  /** The run that it is about, if there is just one. */
  readonly runId: string | undefined;
  /** Ends it at once, and for good. */
  readonly abandoned: AbortSignal;
  /** Whether it waits for a command to finish with the state folder. */
  isWaiting: boolean;
}

/** A job as the page knows it. */
export interface PageJob {
  readonly name: string;
  /** Its stack, with its construct's id if the stack has it twice. Absent on the embedded cloud. */
  readonly place?: string;
  /** The path of its runs. */
  readonly path: string;
  readonly client: JobClient;
  /** Its code as it last loaded. Absent if no file of it was given. */
  readonly project?: Project;
  /** Why its file, as it is now, does not load. */
  readonly loadError?: unknown;
  /** Does some work on the job's deployment. */
  host(activity: Hosted, work: Work): Promise<void>;
}

/** The address of one of a job's views. */
export function urlOf({ path }: PageJob, view = "", query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().flatMap((value): [string, string][] => (value === "" ? [] : [[name, String(value)]])),
  );
  return path + (view && `/${view}`) + (pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : "");
}

/** The job's code as it is now, refusing to go on without it or with an older one. */
export function currentProject({ name, project, loadError }: PageJob): Project {
  if (loadError) throw loadError;
  if (project) return project;
  throw new UsageError(`This needs the code of job "${name}". Give its file to \`stepline ui\`.`);
}

/** The names of the steps of the job's code, or of those of one kind. */
export function namesOf({ project }: PageJob, kind?: "callback" | "waitFor"): string[] {
  const steps = project ? [...namedSteps(project.job.pipeline.node).values()] : [];
  return steps.filter((step) => !kind || stepKindOf(step) === kind).map(({ name }) => name);
}
