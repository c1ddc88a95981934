// How long a step's calls took, and which of them were retries. Waiting again is no retry, and its time counts.
import { type Call, type CallEntry, CUT_SHORT } from "../../store/entries.ts";
import { executionOf } from "../../store/epochs.ts";
import type { SkimmedCalls } from "../../store/skim.ts";
import type { Span } from "../detail.ts";
import { type StepFacts, statusUnderWay } from "./facts.ts";

/** When an execution ended, if that is known. */
function endOf({ record: { earlier, executions }, until }: StepFacts, execution: number): number | undefined {
  return execution === executions ? until : earlier.at(execution - executions)?.endedAt;
}

/** An entry's remembered calls. One that has no outcome lasted until the next, or as long as its execution. */
export function callsOf(facts: StepFacts, { history, done, failure }: CallEntry): Call[] {
  return history.map((call, at) => {
    const next = history[at + 1];
    if (next ? !call.open : done || failure) return call;
    const end = Math.min(endOf(facts, call.execution) ?? call.startedAt, next?.startedAt ?? Infinity);
    return { ...call, ms: Math.max(call.ms, end - call.startedAt), open: true };
  });
}

/** The calls after each item's first. Of a step that waits or is polled, only those that followed a failure. */
export function retriesOf({ kind, outcomes }: StepFacts): number {
  const waits = statusUnderWay(kind) === "WAITING";
  return outcomes.reduce(
    (sum, { entry: { calls, history }, poll }) =>
      sum + (waits || poll ? history.slice(0, -1).filter(({ error }) => error).length : Math.max(0, calls - 1)),
    0,
  );
}

/** For each execution, one span from the first start of some calls to their last end. */
export function spansByExecution(made: readonly Call[], plain: readonly SkimmedCalls[]): Span[] {
  const spans = new Map<number, { start: number; end: number; calls: number; failedCalls: number }>();
  const add = (execution: number, start: number, end: number, calls: number, error?: string): void => {
    const span = spans.get(execution) ?? { start, end, calls: 0, failedCalls: 0 };
    span.start = Math.min(span.start, start);
    span.end = Math.max(span.end, end);
    span.calls += calls;
    if (error && error !== CUT_SHORT) span.failedCalls++;
    spans.set(execution, span);
  };
  for (const { execution, startedAt, ms, error } of made) add(execution, startedAt, startedAt + ms, 1, error);
  for (const { execution, from, to, indices } of plain) add(execution, from, to, indices.length);
  return [...spans]
    .sort(([a], [b]) => a - b)
    .map(([execution, { start, end, ...calls }]) => ({
      execution,
      startedAt: new Date(start),
      ms: end - start,
      ...calls,
    }));
}

/** The time that a step took. In a poll that includes the pauses, and the calls that it no longer remembers. */
export function durationOf({ list, outcomes: [outcome] }: StepFacts, timeline: readonly Span[]): number {
  const total = (spans: readonly Span[]): number => spans.reduce((sum, { ms }) => sum + ms, 0);
  if (list || !outcome?.poll) return total(timeline);
  const calls = timeline.map(({ execution, startedAt, ms }) => ({ execution, startedAt: startedAt.getTime(), ms }));
  const start = { execution: executionOf(outcome.poll.term), startedAt: outcome.poll.since, ms: 0 };
  return total(spansByExecution([start, ...calls], []));
}
