// Reads the lines that a job's Lambdas write.
import type { LogScope, RuntimeEvent } from "../../../lambdas/shared/log.ts";
import { isRuntimeEvent, splitLine } from "../../client/log-events.ts";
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
  const { job, run, level, message, isMetric, subject, fields } = splitLine(all);
  const isScoped = job === jobName && typeof run === "string" && (level !== undefined || isMetric);
  if (!isScoped) return { text: line };
  if (isRuntimeEvent(all.event, message)) return all as unknown as EventLine;
  return {
    run,
    stage: subject.stage,
    item: subject.item,
    level,
    text: [isMetric ? "metric" : message, formatFields(fields)].filter(Boolean).join(" "),
  } as UserLine;
}
