// Every state is a billed transition, so ops share an invocation wherever that cannot change who handles an error.
import type { Site, SiteOf } from "../pipeline/site.ts";
import {
  handlersOf,
  nestedGraphs,
  type Op,
  reachable,
  runsAlone,
  runsUserCode,
  type State,
  standsAlone,
  successors,
  type TaskState,
} from "./flow.ts";

function has(state: TaskState, ...kinds: Op["kind"][]): boolean {
  return state.ops.some(({ kind }) => kinds.includes(kind));
}

function stageOf(state: TaskState): SiteOf<"stage"> | undefined {
  return state.ops.flatMap((op) => (op.kind === "stage" ? [op.site] : []))[0];
}

/** Ops before a stage run again with each of its retries, and a crash in them is taken for the stage's. */
function mayPrecede(op: Op, stage: Site): boolean {
  const handler = handlersOf(stage)[0];
  if (op.kind === "attempt") return handler === op.site || stage.parent?.kind !== "retry";
  return !runsUserCode(op) || handlersOf(op.site)[0] === handler;
}

function canFuse(first: TaskState, second: TaskState): boolean {
  if ([...first.ops, ...second.ops].some(standsAlone)) return false;
  // A catcher passes on the state's input, and that of the first state does not say which run this is.
  if (has(first, "open") && second.catchers.length > 0) return false;
  // Only the control function may open and close a run.
  if (has(second, "close")) return first.step === undefined;
  const stage = stageOf(second);
  if (!stage) return true;
  return first.step === undefined && !has(first, "open") && first.ops.every((op) => mayPrecede(op, stage));
}

function absorb(first: TaskState, second: TaskState): void {
  const known = new Set(first.catchers.map(({ scope }) => scope));
  const namesTheState = second.step !== undefined || (has(second, "close") && !has(first, "open"));
  if (namesTheState) first.title = second.title;
  first.ops = [...first.ops, ...second.ops];
  first.catchers = [...first.catchers, ...second.catchers.filter(({ scope }) => !known.has(scope))];
  first.step ??= second.step;
  first.retry ??= second.retry;
  first.next = second.next;
}

/**
 * A Lambda that dies cannot route its own error, so the control function does it instead: under a handler,
 * and beside other branches, where a resume could not otherwise tell that the call is over. The Lambda of a stage
 * with time to spare ends itself when a call runs out of time, and the run must not take that for a crash.
 */
function addRescue(state: TaskState, withSpareTime: ReadonlySet<string>): void {
  const stage = stageOf(state);
  if (!stage) return;
  const isPlain = handlersOf(stage).length === 0 && runsAlone(stage);
  if (isPlain && !withSpareTime.has(stage.name)) return;
  const next: State = state.retry ? { type: "wait", title: `${state.title} pause`, next: state } : state;
  state.rescue = { type: "task", title: `${state.title} crashed`, ops: state.ops, catchers: state.catchers, next };
}

/** Merges neighbouring Tasks of a graph and of those nested in it, in place. */
export function fuse(start: State, withSpareTime: ReadonlySet<string>): void {
  const states = reachable(start);
  const entries = new Map<State, number>([[start, 1]]);
  for (const state of states) {
    for (const other of successors(state)) entries.set(other, (entries.get(other) ?? 0) + 1);
  }
  const absorbed = new Set<State>();
  for (const state of states) {
    for (const nested of nestedGraphs(state)) fuse(nested, withSpareTime);
    if (state.type !== "task" || absorbed.has(state)) continue;
    while (state.next?.type === "task" && entries.get(state.next) === 1 && canFuse(state, state.next)) {
      absorbed.add(state.next);
      absorb(state, state.next);
    }
    addRescue(state, withSpareTime);
  }
}
