import type { JobClient, RunDetail, RunError, ShownStatus, StepDetail } from "../../client/index.ts";
import { USUAL_CAVEATS } from "../../client/usage.ts";
import { summaryIn } from "../../pipeline/error-summary.ts";
import { encode } from "../../store/encoding.ts";
import { note, oneLine, printData } from "./terminal.ts";

/** What `--json` tells of a run. */
export interface RunResult
  extends Pick<
    RunDetail,
    "refusal" | "accepted" | "waitingFor" | "previous" | "cleanup" | "longLoops" | "sleepingUntil"
  > {
  readonly runId: string;
  readonly status: ShownStatus;
  readonly output?: unknown;
  readonly error?: RunError;
  readonly steps?: RunDetail["steps"];
}

const FIGURES = ["transitions", "historyEvents", "invocations", "lambdaGbSeconds", "storeRequests", "usd"] as const;

/** A run's error as `--json` gives it. */
export function errorJson(error: RunError | undefined): Omit<RunError, "stack"> | null {
  return error ? { ...summaryIn(error), stage: error.stage, item: error.item } : null;
}

function stepJson({ error, items, undoneAfter, ...step }: StepDetail): object {
  const failures = items?.failures.map((failure) => ({ ...failure, error: errorJson(failure.error) }));
  return {
    ...step,
    error: errorJson(error),
    undoneAfter: undoneAfter && errorJson(undoneAfter),
    items: items && { ...items, failures },
  };
}

/** Prints a run as `--json` does, with the usage of some of its executions. A figure that was not counted is null. */
export async function printRunJson(client: JobClient, run: RunResult, executionArns: readonly string[]): Promise<void> {
  const usages = await Promise.all(executionArns.map((arn) => client.usage(arn)));
  for (const gap of new Set(usages.flatMap(({ leftOut }) => leftOut)))
    if (!USUAL_CAVEATS.includes(gap)) note(oneLine(gap));
  const total = (figure: (typeof FIGURES)[number]): number | null =>
    usages.some((usage) => usage[figure] === null)
      ? null
      : Number(usages.reduce((sum, usage) => sum + (usage[figure] as number), 0).toFixed(12));
  printData(
    JSON.stringify({
      runId: run.runId,
      status: run.status,
      output: run.status === "SUCCEEDED" ? encode(run.output, client.target.storage.codecs) : null,
      error: errorJson(run.error),
      waitingFor: run.waitingFor,
      sleepingUntil: run.sleepingUntil,
      previous: run.previous,
      cleanup: run.cleanup && { ...run.cleanup, cause: errorJson(run.cleanup.cause) },
      longLoops: run.longLoops,
      refusal: run.refusal,
      accepted: run.accepted,
      steps: run.steps?.map(stepJson),
      usage: {
        ...Object.fromEntries(FIGURES.map((figure) => [figure, total(figure)])),
        approximate: ["lambdaGbSeconds", "usd"],
      },
    }),
  );
}
