// Reads the lines that a job's Lambdas write.
import type { LogScope, RuntimeEvent } from "../../../lambdas/shared/log.ts";
import { isRuntimeEvent } from "../../client/log-events.ts";
import { formatFields } from "./format.ts";

/** A line of the runtime's own. */
export interface EventLine extends LogScope {
  readonly event: RuntimeEvent;
  readonly message: string;
  readonly ms?: number;
  readonly list?: number;
  readonly length?: number;
  readonly finished?: number;
  readonly rounds?: number;
  readonly done?: boolean;
}

/** A line of the user's: from `log`, from `metric`, or printed. */
export interface UserLine extends Partial<LogScope> {
  readonly event?: undefined;
  readonly level?: string;
  readonly text: string;
}

function parsed(line: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(line));
  } catch {
    return {};
  }
}

/** Tells the runtime's events from the user's lines. */
export function readLogLine(jobName: string, line: string): EventLine | UserLine {
  const all = parsed(line);
  const { job, run, stage, item, attempt, level, message, _aws, ...fields } = all;
  const isScoped = job === jobName && typeof run === "string" && (level ?? _aws) !== undefined;
  if (!isScoped) return { text: line };
  if (isRuntimeEvent(all.event, message)) return all as unknown as EventLine;
  return {
    run,
    stage,
    item,
    level,
    text: [_aws ? "metric" : message, formatFields(fields)].filter(Boolean).join(" "),
  } as UserLine;
}
