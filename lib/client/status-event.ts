import { FatalError } from "../pipeline/errors.ts";
import { startRequestOf } from "../store/envelope.ts";

/** What we read of the detail of a "Step Functions Execution Status Change" event. */
export interface StatusChange {
  readonly executionArn: string;
  readonly name: string;
  readonly status: string;
  readonly input?: string | null;
}

/** That event. */
export interface StatusEvent {
  readonly detail: StatusChange;
}

/** DescribeExecution can lag behind the event. An execution that still runs after these waits has been redriven. */
export const LAG_WAITS_MS: readonly number[] = [0, 500, 2000, 8000];

/** The run that an execution was started for. */
export function runIdOf({ name, input }: StatusChange): string | undefined {
  // The event leaves out an input near 256 KiB. Our own requests are far smaller, so that one was plain JSON.
  if (!input) return name;
  try {
    return startRequestOf(JSON.parse(input), name).runId;
  } catch (error) {
    // The first state refused this input in the same way, so there is no run.
    if (error instanceof FatalError) return undefined;
    throw error;
  }
}
