import { statSync } from "node:fs";
import type { JobOptions } from "../arguments/options.ts";
import { openProjects, type Project } from "../jobs/project.ts";

/** A job's code, and why it no longer loads, if it does not. */
export interface Code {
  readonly project: Project;
  readonly loadError?: unknown;
}

/** The jobs of a file, and why the file as it is now does not load, if it does not. */
interface Loaded {
  readonly projects: readonly Project[];
  readonly loadError?: unknown;
}

// A file that does not load cannot say what it imports, so there is no telling which save mends it.
const RETRY_MS = 1000;

function stampOf({ projects }: Loaded): string {
  const sources = new Set(projects.flatMap((project) => project.sources));
  return [...sources].map((source) => statSync(source, { throwIfNoEntry: false })?.mtimeMs).join();
}

/** Gives a function that loads a file, and again whenever it or what it imports has been saved since. */
function follow(file: string, options: JobOptions): () => Promise<Loaded> {
  let loaded: Loaded = { projects: [] };
  let stamp: string | undefined;
  let triedAt = 0;
  let loading: Promise<Loaded> | undefined;

  async function reload(): Promise<Loaded> {
    const [before, stampBefore] = [loaded, stampOf(loaded)];
    loaded = await openProjects(file, options).then(
      (projects) => ({ projects }),
      (loadError) => ({ projects: loaded.projects, loadError }),
    );
    // A save during the load must not be missed.
    stamp = stampOf(before) === stampBefore ? stampOf(loaded) : undefined;
    [loading, triedAt] = [undefined, performance.now()];
    return loaded;
  }

  return async () => {
    const isDue = loaded.loadError && performance.now() - triedAt > RETRY_MS;
    if (isDue || stampOf(loaded) !== stamp) loading ??= reload();
    return loading ?? loaded;
  };
}

/** The code of each job of some files, by name. */
function codeByName(files: readonly Loaded[]): Map<string, Code> {
  const found = new Map<string, Code>();
  for (const { projects, loadError } of files) {
    for (const project of projects) {
      const { name } = project.job;
      // A file may a job of another file, as it does an upstream one.
      if (!found.has(name)) found.set(name, { project, loadError });
    }
  }
  return found;
}

/**
 * Gives a function that gives the code of each job as it is now. A file that is named must load at first. With none, the
 * files are those that `others` names each time, and one that does not load is left out until it does.
 */
export async function followCode(
  files: readonly string[],
  others: () => readonly string[],
  options: JobOptions,
): Promise<() => Promise<Map<string, Code>>> {
  const loaders = new Map<string, () => Promise<Loaded>>();
  function loadAll(): Promise<Loaded[]> {
    for (const file of files.length > 0 ? files : others())
      if (!loaders.has(file)) loaders.set(file, follow(file, options));
    return Promise.all([...loaders.values()].map((load) => load()));
  }
  for (const { loadError } of await loadAll()) if (loadError && files.length > 0) throw loadError;
  return async () => codeByName(await loadAll());
}
