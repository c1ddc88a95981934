// How long a step's calls took, and which of them were retries. Waiting again is no retry, and its time counts.
import { asForgotten } from "../../store/call-history.ts";
import { type Call, type CallEntry, CUT_SHORT, type ForgottenCalls } from "../../store/entries.ts";
import { executionOf } from "../../store/epochs.ts";
import type { SkimmedCalls } from "../../store/skim.ts";
import type { Span } from "../detail.ts";
import { type StepFacts, statusUnderWay } from "./facts.ts";

/** When an execution ended, if that is known. */
function endOf({ record: { earlier, executions }, until }: StepFacts, execution: number): number | undefined {
  return execution === executions ? until : earlier.at(execution - executions)?.endedAt;
}

/** Some of an entry's calls, the last among them. One that has no outcome lasted until the next, or as long as its execution. */
function withEnds<Made extends Call>(facts: StepFacts, { done, failure }: CallEntry, calls: readonly Made[]): Made[] {
  return calls.map((call, at) => {
    const next = calls[at + 1];
    if (next ? !call.open : done || failure) return call;
    const end = Math.min(endOf(facts, call.execution) ?? call.startedAt, next?.startedAt ?? Infinity);
    return { ...call, ms: Math.max(call.ms, end - call.startedAt), open: true };
  });
}

/** An entry's remembered calls. */
export function callsOf(facts: StepFacts, entry: CallEntry): Call[] {
  return withEnds(facts, entry, entry.history);
}

/** All of an entry's calls, of which the older are summed up. The last is always a single one. */
export function allCallsOf(facts: StepFacts, entry: CallEntry): ForgottenCalls[] {
  return withEnds(facts, entry, [...(entry.forgotten ?? []), ...entry.history.map(asForgotten)]);
}

/** The calls by which a later execution did finished work again, as after its saga was undone. */
function redoneIn({ history }: CallEntry): number {
  const isRedone = ({ error, open, execution }: Call, at: number): boolean =>
    !error && !open && execution < (history[at + 1]?.execution ?? execution);
  return history.filter(isRedone).length;
}

/** The calls after each item's first, but for finished work done again. Of a step that waits or is polled, only those that followed a failure. */
export function retriesOf(facts: StepFacts): number {
  const waits = statusUnderWay(facts.kind) === "WAITING";
  const errorsBeforeLast = (entry: CallEntry): number =>
    allCallsOf(facts, entry)
      .slice(0, -1)
      .reduce((sum, { errors }) => sum + errors, 0);
  return facts.outcomes.reduce(
    (sum, { entry, poll }) =>
      sum + (waits || poll ? errorsBeforeLast(entry) : Math.max(0, entry.calls - 1 - redoneIn(entry))),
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

/** The time that a step took, also in the calls that its timeline no longer has. In a list or a poll that includes the pauses. */
export function durationOf(facts: StepFacts, timeline: readonly Span[]): number {
  const { list, outcomes } = facts;
  const total = (parts: readonly { readonly ms: number }[]): number => parts.reduce((sum, { ms }) => sum + ms, 0);
  const forgotten = outcomes.flatMap(({ entry }) =>
    entry.forgotten ? allCallsOf(facts, entry).slice(0, entry.forgotten.length) : [],
  );
  const poll = list ? undefined : outcomes[0]?.poll;
  if (!list && !poll) return total(timeline) + forgotten.reduce((sum, { ms, idleMs }) => sum + ms - idleMs, 0);
  const calls = timeline.map(({ execution, startedAt, ms }) => ({ execution, startedAt: startedAt.getTime(), ms }));
  // An entry that an earlier release stored has nothing else to tell when its poll began.
  const start = poll ? [{ execution: executionOf(poll.term), startedAt: poll.since, ms: 0 }] : [];
  return total(spansByExecution([...start, ...forgotten, ...calls], []));
}
