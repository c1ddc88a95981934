// An entry keeps its latest calls, and of those before them only what it takes to tell a step's time and retries.
import { type Call, type CallEntry, CUT_SHORT, type ForgottenCalls } from "./entries.ts";
import { OWNERS_REMEMBERED } from "./runs.ts";

const CALLS_REMEMBERED = 20;

/** What an entry knows of its calls. */
export type CallHistory = Pick<CallEntry, "history" | "forgotten">;

/** One call, in the form that stands for several. */
export function asForgotten({ error, ...call }: Call): ForgottenCalls {
  return { ...call, idleMs: 0, errors: error ? 1 : 0, cutShort: error === CUT_SHORT ? 1 : 0 };
}

/** Two stretches as one. Those of an earlier execution are moved up to the later, since the time between is not the step's. */
function joined(first: ForgottenCalls, second: ForgottenCalls): ForgottenCalls {
  const gap = first.execution === second.execution ? Math.max(0, second.startedAt - first.startedAt - first.ms) : 0;
  return {
    ...second,
    startedAt: second.startedAt - gap - first.ms,
    ms: first.ms + gap + second.ms,
    // A call with no outcome lasted until the next.
    idleMs: first.idleMs + (first.open ? 0 : gap) + second.idleMs,
    errors: first.errors + second.errors,
    cutShort: first.cutShort + second.cutShort,
  };
}

function forget(forgotten: readonly ForgottenCalls[], call: Call): readonly ForgottenCalls[] {
  const [last, next] = [forgotten.at(-1), asForgotten(call)];
  if (last?.execution === call.execution) return [...forgotten.slice(0, -1), joined(last, next)];
  // A schedule may try a run thousands of times, and an entry must fit in a table item.
  if (forgotten.length < OWNERS_REMEMBERED) return [...forgotten, next];
  return [forgotten.slice(0, 2).reduce(joined), ...forgotten.slice(2), next];
}

/** A history with one more call. */
export function withCall({ history, forgotten }: CallHistory, call: Call): CallHistory {
  const dropped = history.slice(0, 1 - CALLS_REMEMBERED);
  return {
    history: [...history.slice(dropped.length), call],
    forgotten: dropped.length > 0 ? dropped.reduce(forget, forgotten ?? []) : forgotten,
  };
}
