// What a resume would do, found by the very check that a resume begins with.
import { isNamed } from "../pipeline/kinds.ts";
import { ancestors, isUndoStep, listsAround, type NamedSite } from "../pipeline/site.ts";
import { checkResume } from "../resume/check.ts";
import type { Tally } from "../resume/findings.ts";
import type { StartRequest } from "../store/envelope.ts";
import { ownerState } from "../store/owner.ts";
import type { ResumeProblem, RunStatus } from "../store/runs.ts";
import type { Target } from "./deployment.ts";
import { isStopPending } from "./pending-stop.ts";
import { awaitTurnToDescribe } from "./quota.ts";
import { requireRecord } from "./records.ts";
import { refuse } from "./refusal.ts";
import { countSetAside } from "./repeated-work.ts";
import { planFor, type ShowOptions } from "./show/index.ts";

/** What a resume would do with one use of a stage, callback or task. */
export interface StepPreview {
  /** The name and which use of it this is, such as `load#2`. */
  readonly key: string;
  readonly name: string;
  /** In a list, `run` means for some items. `skip` is a step that the run would not come to. */
  readonly action: "reuse" | "run" | "refuse" | "skip";
  /** Why, as a sentence. */
  readonly reason: string;
  /** Present in a list or loop, where it counts the rounds so far. Behind unfinished work the list is not known yet, and the items that it last had count. */
  readonly items?: { readonly reused: number; readonly run: number; readonly areRounds?: true };
  /** Set if finished work would run again, as after `from` or in a repair: 1, or in a list or loop, for how many items or rounds. */
  readonly repeats?: number;
}

/** What a resume would do. */
export interface ResumePreview {
  readonly runId: string;
  readonly status: RunStatus;
  /** Whether it would go ahead, be refused, or find the run running or succeeded and do nothing. */
  readonly verdict: "resume" | "refuse" | "nothing";
  /** Set if the run has a pending stop, which the resume would lift. */
  readonly isStopPending?: true;
  /** Why it would be refused. */
  readonly problems: readonly ResumeProblem[];
  /** The error, in words, if it would go ahead and is sure to fail, as when a map still throws on a stored result. */
  readonly failsWith?: string;
  /** The steps whose earlier calls it would first wait for. */
  readonly waitsFor: readonly string[];
  readonly steps: readonly StepPreview[];
}

const WHY_RUN = {
  failed: "Its last call gave no result.",
  setAside: "Its work has been set aside, to be done again.",
  owed: "Its saga has to be undone first.",
  new: "It has not finished.",
  rounds: "It may run in the rounds to come.",
  attempt: "Its saga is undone first, and begins again if the run comes to it.",
  items: "It may run for new items, since its list is not known yet.",
} as const;

function previewOf(
  site: NamedSite,
  { reused, run, tried, ahead, problem }: Tally = { reused: 0, run: 0 },
): StepPreview {
  const list = listsAround(site).at(-1);
  const items = list && { reused, run, ...(list.kind === "loop" && ({ areRounds: true } as const)) };
  const step = { key: site.key, name: site.name, ...(items && { items }) };
  if (problem) return { ...step, action: "refuse", reason: problem.message };
  if (run > 0) return { ...step, action: "run", reason: WHY_RUN[tried ?? "new"] };
  if (ahead) return { ...step, action: "run", reason: WHY_RUN[ahead] };
  if (reused > 0) return { ...step, action: "reuse", reason: "It has finished." };
  return { ...step, action: "skip", reason: "The run would not come to it." };
}

/** Work that is set aside is repeated only if its step would run. An undo that runs again is for other work. */
function withRepeats(site: NamedSite, step: StepPreview, setAside: number | undefined): StepPreview {
  const undoes = [site, ...ancestors(site)].some(isUndoStep);
  return setAside && step.action === "run" && !undoes ? { ...step, repeats: setAside } : step;
}

/** Checks a resume against the client's own copy of the code. It starts and writes nothing. */
export async function previewResume(
  target: Target,
  runId: string,
  { config, ...request }: Pick<StartRequest, "from" | "accept" | "repair"> & ShowOptions,
): Promise<ResumePreview> {
  const plan = planFor(target.job, { config });
  const record = await requireRecord(target, runId);
  if (record.status === "RUNNING") await awaitTurnToDescribe(target);
  const { executions } = record;
  const { status } =
    record.status === "RUNNING"
      ? await ownerState(target.clients, target.stateMachineArn, record, target.now())
      : record;
  const interrupted = status === "STOPPED" || status === "TIMED_OUT" ? executions : record.interrupted;
  const hindsight = { now: target.now(), hostId: target.hostId, interrupted };
  const { problems, running, tallies, reruns, failsWith, amendments } = await checkResume({
    ...request,
    plan,
    storage: target.storage,
    record,
    hindsight,
  }).catch(refuse);
  const isIdle =
    status === "RUNNING" || (status === "SUCCEEDED" && !reruns && !(request.repair && problems.length > 0));
  const verdict = isIdle ? "nothing" : problems.length > 0 ? "refuse" : "resume";
  const setAside = verdict === "resume" ? await countSetAside(target, record, amendments) : undefined;
  const stepOf = (site: NamedSite): StepPreview =>
    withRepeats(site, previewOf(site, tallies.get(site)), setAside?.get(amendments.aliases[site.key] ?? site.key));
  return {
    runId,
    status,
    verdict,
    ...(verdict === "resume" &&
      failsWith && { failsWith: `"${failsWith.stage}" throws ${failsWith.name}: ${failsWith.message}` }),
    ...((await isStopPending(target, { ...record, status })) && { isStopPending: true }),
    problems,
    waitsFor: running,
    steps: plan.sites.filter(isNamed).map(stepOf),
  };
}
