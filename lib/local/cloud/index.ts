import { setTimeout } from "node:timers/promises";
import { askForFolder, attachCloud } from "./attach.ts";
import { StateFolder } from "./state-folder.ts";
import type { CloudConnection, CloudOptions, EmbeddedCloud } from "./types.ts";

export type { Clock } from "../clock.ts";
export { faults } from "./faults.ts";
export type * from "./types.ts";
export { attachCloud };

const LOCK_RETRY_MS = 50;
const QUIET_WAIT_MS = 3000;

/** Starts an embedded cloud in this process. If another holds `stateDir`, waits for it to close. */
export async function startCloud(options: CloudOptions = {}): Promise<EmbeddedCloud> {
  const { stateDir, onWanted, onWaiting } = options;
  const since = performance.now();
  // Two clouds that both give way would take the folder from each other for ever, so such a one does not ask.
  let isRefused = onWanted !== undefined;
  let [isAsking, hasTold] = [false, false];
  async function ask(): Promise<void> {
    isAsking = true;
    isRefused = (await askForFolder(stateDir as string)) === false;
    isAsking = false;
  }
  return whenAvailable(async () => {
    const cloud = await startIfFree(options);
    if (cloud) return cloud;
    // The holder may change, so it is asked each time. One that is suspended never answers.
    if (!onWanted && !isAsking) void ask();
    if (!hasTold && (isRefused || performance.now() - since > QUIET_WAIT_MS)) {
      hasTold = true;
      onWaiting?.();
    }
    return undefined;
  });
}

/** Attaches to the holder of `stateDir`, or else starts a cloud on it, so that it never waits for another's run. */
export function reachCloud(options: CloudOptions & { readonly stateDir: string }): Promise<CloudConnection> {
  return whenAvailable(async () => (await attachCloud(options.stateDir)) ?? startIfFree(options));
}

async function whenAvailable<T>(attempt: () => Promise<T | undefined>): Promise<T> {
  let cloud = await attempt();
  while (!cloud) cloud = await setTimeout(LOCK_RETRY_MS).then(attempt);
  return cloud;
}

async function startIfFree(options: CloudOptions): Promise<EmbeddedCloud | undefined> {
  const { openCloud } = await import("./cloud.ts");
  const folder = await StateFolder.take(options.stateDir);
  if (!folder) return undefined;
  return openCloud(folder, options).catch(async (error) => {
    await folder.release();
    throw error;
  });
}
