import { type Context, createLog } from "../pipeline/context.ts";
import type { Site } from "../pipeline/site.ts";
import type { RunRecord } from "../store/runs.ts";

const SILENT = { log: createLog(() => {}), metric: (): void => {} };

/** The context that a stored run gives a step, outside a Lambda. What is logged to it is dropped. */
export function storedContext(
  record: RunRecord,
  site: Site,
  idempotencyKey: string,
  signal: AbortSignal = new AbortController().signal,
): Context {
  const { runId, processingDate, windowStart } = record;
  return {
    config: site.config,
    runId,
    processingDate: new Date(processingDate),
    window: windowStart === undefined ? undefined : { start: new Date(windowStart), end: new Date(processingDate) },
    attempt: 1,
    idempotencyKey,
    signal,
    ...SILENT,
  };
}
