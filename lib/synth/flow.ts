import { has, traitsOf } from "../pipeline/kinds.ts";
import { ancestors, listsAround, type Site, type SiteOf, type SiteThat } from "../pipeline/site.ts";
import { touchesSaga } from "../pipeline/undoing.ts";
import type { Relay } from "./relay.ts";
import { interpretsSteps } from "./relayed.ts";

/** A scope that takes over when its first child fails. */
export type FallbackSite = SiteThat<"fallsBack">;

/** A step that Step Functions waits for on our behalf. */
export type AwaitedSite = SiteOf<"callback" | "task">;

/** One thing that a Lambda does. */
export type Op =
  | { readonly kind: "open" | "duplicate" | "close" | "watch" | "freeze"; readonly site: Site }
  | { readonly kind: "relay"; readonly site: Site; readonly relay: Relay }
  // Take a value from outside the tree, or store one for the stages that need it.
  | { readonly kind: "runInput" | "previous" | "keep"; readonly site: Site }
  | { readonly kind: "stage"; readonly site: SiteOf<"stage"> }
  | { readonly kind: "constant"; readonly site: SiteOf<"constant"> }
  | { readonly kind: "map"; readonly site: SiteOf<"map"> }
  | { readonly kind: "tap"; readonly site: SiteOf<"tap"> }
  | { readonly kind: "sleep" | "sleepUntil"; readonly site: SiteOf<"sleep"> }
  | { readonly kind: "route"; readonly site: SiteOf<"choice" | "either"> }
  // Keep the current value under a site, and bring it back.
  | { readonly kind: "hold" | "restore"; readonly site: Site }
  | { readonly kind: "branch"; readonly site: SiteOf<"fanout">; readonly index: number }
  | { readonly kind: "attempt"; readonly site: SiteThat<"repeats"> }
  | { readonly kind: "until"; readonly site: SiteOf<"poll"> }
  | { readonly kind: "guard" | "divert" | "settle"; readonly site: FallbackSite }
  | { readonly kind: "recover"; readonly site: SiteOf<"recover"> }
  | { readonly kind: "ask" | "accept" | "reject"; readonly site: AwaitedSite }
  | { readonly kind: "send"; readonly site: SiteOf<"callback"> }
  | { readonly kind: "split" | "list" | "lane" | "errand"; readonly site: SiteOf<"each"> };

/** Where errors under a fallback scope go. */
export interface Catcher {
  readonly scope: FallbackSite;
  readonly target: State;
}

interface Common {
  /** What the console shows, before it is made unique. */
  title: string;
  /** Absent at the end of a graph. */
  next?: State;
}

/** An invocation of one of the job's Lambdas. */
export interface TaskState extends Common {
  readonly type: "task";
  ops: readonly Op[];
  catchers: readonly Catcher[];
  /** The step whose Lambda runs the ops; absent for the control function. */
  step?: string;
  /** The `withRetry` that retries this state in place. */
  retry?: SiteOf<"retry">;
  /** The state that takes failures which the Lambda could not report itself. */
  rescue?: State;
  /** Where it goes when it is throttled, instead of waiting. */
  yieldsTo?: State;
}

/** Goes to the target that the previous op chose. */
export interface ChoiceState extends Common {
  readonly type: "choice";
  targets: readonly State[];
  /** Taken first whenever the previous op asked to wait. */
  pause?: State;
  /** It goes by why the run has wound down instead. */
  readonly afterWindDown?: true;
}

/** A fan-out, or the single branch that lets Step Functions retry several states together. */
export interface ParallelState extends Common {
  readonly type: "parallel";
  readonly site: SiteOf<"fanout" | "retry">;
  readonly branches: readonly State[];
  readonly catchers: readonly Catcher[];
}

/** The whole job, beside the state that waits for it to be stopped or to run out of time. */
export interface WatchedState extends Common {
  readonly type: "watched";
  readonly branches: readonly State[];
  /** Where the run winds down. */
  readonly rescue: State;
}

/** Runs the lanes of a list, in this execution or in executions of their own; or errands; or the legs of a relay. */
export interface MapState extends Common {
  readonly type: "map";
  readonly mode: "inline" | "distributed" | "errands" | "relayErrands" | "legs";
  readonly site: Site;
  readonly inner: State;
}

/** The state that the CDK app supplies for a `task`. */
export interface SuppliedState extends Common {
  readonly type: "supplied";
  readonly site: SiteOf<"task">;
  rescue?: State;
}

/** A node of the graphs that become ASL. */
export type State =
  | TaskState
  | ChoiceState
  | ParallelState
  | WatchedState
  | MapState
  | SuppliedState
  | (Common & { readonly type: "succeed"; readonly gives: "report" | "return" | "nothing" })
  | (Common & { readonly type: "wait" | "pass" | "timedOut" | "failAgain" });

/** The states that can directly follow one, once per edge. */
export function successors(state: State): State[] {
  return [
    state.next,
    ...(state.type === "choice" ? [...state.targets, state.pause] : []),
    ...("catchers" in state ? state.catchers.map(({ target }) => target) : []),
    "rescue" in state ? state.rescue : undefined,
    "yieldsTo" in state ? state.yieldsTo : undefined,
  ].filter((other) => other !== undefined);
}

/** The states of one graph, without those nested in a Parallel or Map, nearest first. */
export function reachable(start: State, exists: (state: State) => boolean = () => true): State[] {
  const found = new Set([start]);
  for (const state of found) for (const other of successors(state).filter(exists)) found.add(other);
  return [...found];
}

/** The first states of the graphs nested in a state. */
export function nestedGraphs(state: State): readonly State[] {
  if ("branches" in state) return state.branches;
  return state.type === "map" ? [state.inner] : [];
}

/** Whether a state starts child executions. */
export function isDistributed(state: State): boolean {
  return state.type === "map" && (state.mode === "distributed" || state.mode === "legs");
}

const OPS: Readonly<Record<Op["kind"], { readonly runsUserCode?: true; readonly alone?: true }>> = {
  open: {},
  duplicate: {},
  close: {},
  watch: { alone: true },
  freeze: { alone: true },
  relay: { alone: true },
  runInput: {},
  previous: {},
  keep: {},
  sleepUntil: { runsUserCode: true },
  stage: { runsUserCode: true },
  constant: {},
  map: { runsUserCode: true },
  tap: { runsUserCode: true },
  sleep: {},
  route: { runsUserCode: true },
  hold: {},
  restore: {},
  branch: {},
  attempt: {},
  until: { runsUserCode: true },
  guard: {},
  divert: {},
  settle: {},
  recover: { runsUserCode: true },
  ask: {},
  accept: {},
  reject: {},
  send: { runsUserCode: true, alone: true },
  split: { runsUserCode: true },
  list: { alone: true },
  lane: { alone: true },
  errand: { alone: true },
};

/** Whether an op calls a function of the user's. */
export function runsUserCode({ kind }: Op): boolean {
  return OPS[kind].runsUserCode === true;
}

/** Whether an op shares its state with no other. */
export function standsAlone({ kind }: Op): boolean {
  return OPS[kind].alone === true;
}

/** Whether no other branch can be running beside a site. */
export function runsAlone(site: Site): boolean {
  return ancestors(site).every((scope) => traitsOf(scope).children !== "sideBySide" && scope.kind !== "each");
}

/** The scopes that see a failure of this site, innermost first. A list or relay ends the search, and is included. */
export function handlersOf(site: Site): Site[] {
  const found: Site[] = [];
  for (let child = site, scope = site.parent; scope; child = scope, scope = scope.parent) {
    if (interpretsSteps(scope)) return [...found, scope];
    if (has(scope, "catches") && scope.children[0] === child) found.push(scope);
  }
  return found;
}

/** Whether an op leaves word that it is at work, and asks whether that work is still wanted. */
export function mayBeUndone({ kind, site }: Op): boolean {
  return kind === "relay" ? touchesSaga(site) : ancestors(site).some((scope) => scope.kind === "saga");
}

/** The stages whose functions run for longer than a call may: a list calls them, or they wait for limits. */
export function stagesWithSpareTime(sites: readonly Site[]): ReadonlySet<string> {
  const stages = sites.filter((site) => site.kind === "stage");
  return new Set(stages.filter((site) => site.limits || listsAround(site).length > 0).map(({ name }) => name));
}
