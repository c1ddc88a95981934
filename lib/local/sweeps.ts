import type { Target } from "../client/deployment.ts";
import { passOnPlace } from "../client/sharing/queues.ts";
import { sweep } from "../client/sharing/sweep.ts";
import { needsSweeps } from "../client/sharing/waits.ts";
import { LAG_WAITS_MS } from "../client/status-event.ts";
import type { EmbeddedCloud } from "./cloud/index.ts";

/** Gives a job on the embedded cloud the rules that wake its runs. The first sweep clears what an earlier process left. */
export async function startSweeps(cloud: EmbeddedCloud, target: Target): Promise<void> {
  const onMinute = needsSweeps(target.job) ? (): Promise<boolean> => sweep(target, () => {}) : undefined;
  cloud.deployRules(target.stateMachineArn, {
    waitsMs: LAG_WAITS_MS,
    onEnded: (ended, isLastTry) => passOnPlace(target, ended, isLastTry),
    onMinute,
  });
  await onMinute?.();
}
