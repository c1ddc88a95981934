import { statSync } from "node:fs";
import type { JobOptions } from "../arguments/options.ts";
import { openProjects, type Project } from "../jobs/project.ts";

/** The jobs of a file, and why the file as it is now does not load, if it does not. */
export interface Loaded {
  readonly projects: readonly Project[];
  readonly loadError?: unknown;
}

// A file that does not load cannot say what it imports, so there is no telling which save mends it.
const RETRY_MS = 1000;

function stampOf({ projects }: Loaded): string {
  const sources = new Set(projects.flatMap((project) => project.sources));
  return [...sources].map((source) => statSync(source, { throwIfNoEntry: false })?.mtimeMs).join();
}

/** Loads a file, and gives a function that loads it again if it or what it imports has been saved since. */
export async function followCode(file: string, options: JobOptions): Promise<() => Promise<Loaded>> {
  let loaded: Loaded = { projects: await openProjects(file, options) };
  let [stamp, triedAt] = [stampOf(loaded), 0];
  let loading: Promise<Loaded> | undefined;

  async function reload(): Promise<Loaded> {
    // Taken first, so that a save during the load is not missed.
    stamp = stampOf(loaded);
    loaded = await openProjects(file, options).then(
      (projects) => ({ projects }),
      (loadError) => ({ projects: loaded.projects, loadError }),
    );
    [loading, triedAt] = [undefined, performance.now()];
    return loaded;
  }

  return async () => {
    const isDue = loaded.loadError && performance.now() - triedAt > RETRY_MS;
    if (isDue || stampOf(loaded) !== stamp) loading ??= reload();
    return loading ?? loaded;
  };
}
