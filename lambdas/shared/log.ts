import type { RuntimeEvent } from "../../lib/client/log-events.ts";

export type { RuntimeEvent };

/** Who a line is about. */
export interface LogScope {
  readonly job: string;
  readonly run: string;
  readonly stage?: string;
  /** The step's id, unless that is the first use of `stage`. */
  readonly steplineStep?: string;
  readonly item?: readonly number[];
  /** Unlike the indices, it stays the same when a resume reorders a list. */
  readonly steplineItem?: string;
  readonly attempt?: number;
  readonly stateMachineArn?: string;
}

function write(line: object): void {
  // Not console.log, to which Lambda adds a prefix that would make the line no longer JSON.
  process.stdout.write(`${JSON.stringify(line)}\n`);
}

/** Writes plain data as one JSON line. A user's fields cannot replace ours. */
export function writeLog(scope: LogScope, level: string, message: string, fields?: Record<string, unknown>): void {
  const own = { level, message, ...scope };
  write({ ...own, ...fields, ...own });
}

function objectIn(text: string): object | undefined {
  try {
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** Writes what a stage has printed. A JSON object keeps all of its fields, since it may be a metric or be queried. */
export function writePrinted(scope: LogScope, level: string, text: string): void {
  const fields = objectIn(text);
  if (fields) write({ level, ...scope, ...fields });
  else writeLog(scope, level, text);
}

/** Writes a line of the runtime's own. */
export function logEvent(
  scope: LogScope,
  event: RuntimeEvent,
  message: string,
  fields?: Record<string, unknown>,
): void {
  writeLog(scope, event === "failed" ? "ERROR" : "INFO", message, { event, ...fields });
}

/** Writes a metric in CloudWatch's embedded format, which needs no permission and no request. */
export function writeMetric(
  scope: LogScope,
  name: string,
  value: number,
  unit: string,
  dimensions: readonly (keyof LogScope)[] = ["job", "stage"],
): void {
  // The value's field is named after the metric, so it must not take the place of a dimension.
  const field = name in scope || name === "_aws" ? `${name}_` : name;
  const metrics = { Namespace: "stepline", Dimensions: [dimensions], Metrics: [{ Name: field, Unit: unit }] };
  write({ _aws: { Timestamp: Date.now(), CloudWatchMetrics: [metrics] }, ...scope, [field]: Number(value) });
}
