// A step that is not in a list.
import { type Call, CUT_SHORT } from "../../store/entries.ts";
import type { Span, StepStatus } from "../detail.ts";
import { runErrorOf } from "../outcome.ts";
import { callsOf, retriesOf } from "./effort.ts";
import { type Findings, type StepFacts, statusOfUncalled, statusUnderWay } from "./facts.ts";
import { isOfLastExecution } from "./outcomes.ts";
import { inputPreview } from "./previews.ts";

function statusOf(facts: StepFacts): StepStatus {
  const {
    record,
    kind,
    outcomes: [outcome],
    blamed,
  } = facts;
  const entry = outcome?.voidedBy ? undefined : outcome?.entry;
  if (entry?.done) return "SUCCEEDED";
  if (blamed) return "FAILED";
  if (entry?.failure) return outcome?.handled ? "HANDLED" : "FAILED";
  if (!outcome) return statusOfUncalled(facts);
  if (outcome.undone) return "UNDONE";
  const isUnderWay = record.status === "RUNNING" && isOfLastExecution(outcome.entry, record);
  if (entry) return isUnderWay ? statusUnderWay(kind) : "UNFINISHED";
  const willRepeat =
    outcome.voidedBy === "poll" || ((outcome.voidedBy === "retry" || facts.undoing) && outcome.entry.failure);
  if (isUnderWay && willRepeat) return "RUNNING";
  return outcome.isPaused && record.status !== "RUNNING" ? "UNFINISHED" : "VOIDED";
}

function spanOf({ execution, startedAt, ms, error, open }: Call): Span {
  const failedCalls = error && error !== CUT_SHORT ? 1 : 0;
  return {
    execution,
    startedAt: new Date(startedAt),
    ms,
    calls: 1,
    failedCalls,
    ...(error && { error }),
    ...(open && { open }),
  };
}

/** What a step outside lists has done. */
export function findSingle(facts: StepFacts): Findings {
  const { record, outcomes, blamed, until } = facts;
  const entry = outcomes[0]?.entry;
  const calls = entry ? callsOf(facts, entry) : [];
  const isRecent = entry !== undefined && isOfLastExecution(entry, record);
  // A map or test stores nothing, and nor does a Lambda that dies before its call.
  const isUnrecorded = blamed !== undefined && !(isRecent && !outcomes[0]?.voidedBy);
  if (isUnrecorded) calls.push({ execution: record.executions, startedAt: until, ms: 0 });
  const timeline = calls.map(spanOf);
  const last = calls.at(-1);
  if (blamed && last && (last.open || isUnrecorded))
    timeline[timeline.length - 1] = spanOf({ ...last, open: undefined, error: `${blamed.name}: ${blamed.message}` });
  const isRetry = entry !== undefined && (!outcomes[0]?.poll || entry.failure !== undefined);
  const status = statusOf(facts);
  const failure = status === "SUCCEEDED" ? undefined : ((facts.undoing && entry?.failure) ?? blamed ?? entry?.failure);
  return {
    status,
    attempts: (entry?.calls ?? 0) + (isUnrecorded ? 1 : 0),
    retries: retriesOf(facts) + (isUnrecorded && isRetry ? 1 : 0),
    timeline,
    ...(entry?.preview !== undefined && { input: inputPreview(entry.preview) }),
    ...(failure && { error: runErrorOf(failure) }),
  };
}
