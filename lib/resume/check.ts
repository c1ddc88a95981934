// The check of a whole run against the code that is to resume it. It calls no stage and writes nothing.

import { FatalError, type StageError } from "../pipeline/errors.ts";
import { has, isNamed } from "../pipeline/kinds.ts";
import { usesPrevious } from "../pipeline/needs.ts";
import { walk } from "../pipeline/node.ts";
import { ancestors, isUndoStep, outline, type Site } from "../pipeline/site.ts";
import { type Amendments, amendmentOf } from "../store/amendments.ts";
import type { KeptEntry } from "../store/entries.ts";
import type { StartRequest } from "../store/envelope.ts";
import { idempotencyKeyOf } from "../store/idempotency.ts";
import { type Layout, type StoredStep, storedName, UNKNOWN_CONFIG } from "../store/layout.ts";
import { LazyValue } from "../store/lazy-value.ts";
import { type Hindsight, laneMayBeRunning } from "../store/leases.ts";
import { OwedUndos } from "../store/owed-undos.ts";
import { PREVIOUS } from "../store/previous.ts";
import { type JobStorage, RunStore } from "../store/run-store.ts";
import type { Acceptance, ResumeProblem, RunRecord } from "../store/runs.ts";
import { StoredRun } from "../store/stored-run.ts";
import type { Plan } from "../synth/plan.ts";
import { markAbandoned } from "./abandoned.ts";
import { storedContext } from "./context.ts";
import { describeStep, layoutOf } from "./describe.ts";
import { Findings, type Tally } from "./findings.ts";
import { checkLeftovers } from "./leftovers.ts";
import { rehearseList } from "./list-rehearsal.ts";
import { rehearseLoop } from "./loop-rehearsal.ts";
import { matchSteps, storedIds } from "./match.ts";
import { type Obstacle, type RehearsalPass, visitTo } from "./pass.ts";
import { Pins, rivalsIn } from "./pins.ts";
import { PROBLEMS } from "./problems.ts";
import { rehearse } from "./rehearsal.ts";
import { reopenForAll } from "./reopened.ts";
import { downstreamOf, hasGenerations } from "./reruns.ts";
import { rehearseSaga, rehearseUndo } from "./saga-rehearsal.ts";
import { Successions } from "./successions.ts";
import { UnknownConfigs } from "./unknown-configs.ts";

/** A resume that is being considered. */
export interface Resume extends Pick<StartRequest, "from" | "accept" | "repair" | "rerun"> {
  readonly plan: Plan;
  readonly storage: JobStorage;
  readonly record: RunRecord;
  readonly hindsight: Hindsight;
  /** Whether the control function's code and the config are known to be as the run last saw them. */
  readonly isUnedited?: boolean;
  /** For one who goes through the run only to see what a step would get. */
  readonly shortcuts?: Pick<RehearsalPass, "rehearseList" | "rehearseLoop" | "rehearseSaga" | "onStep"> &
    Partial<Pick<RehearsalPass, "rehearseUndo">>;
}

/** What a resume would do. */
export interface Verdict {
  /** Why it is refused; empty if it is not. */
  readonly problems: readonly ResumeProblem[];
  /** The steps of which an earlier execution may still be making a call, whose outcome could change the verdict. */
  readonly running: readonly string[];
  readonly tallies: ReadonlyMap<Site, Tally>;
  /** The error that it is sure to end in, as when a map still throws on a stored result. */
  readonly failsWith: StageError | undefined;
  /** Whether it runs finished work again. */
  readonly reruns: boolean;
  /** Whether it has sagas to undo before it begins. */
  readonly undoesFirst: boolean;
  /** What the run's record must say for it to go on. */
  readonly layout: Layout;
  readonly amendments: Amendments;
  readonly accepted: readonly Acceptance[];
}

function requireKnownSteps({ plan, record, from = [], accept = [] }: Resume): void {
  const names = new Set(plan.sites.filter(isNamed).map(({ name }) => name));
  const isStage = (name: string): boolean => names.has(name) || record.layout.some((step) => storedName(step) === name);
  const unknown =
    [from].flat().find((name) => !name || !isStage(name)) ??
    accept.find((step) => !isStage(step) && !plan.sites.some(({ key }) => key === step));
  if (unknown === undefined) return;
  const listed = [...names].map((name) => `"${name}"`).join(", ");
  throw new FatalError("ResumeRefused", `Job "${plan.job.name}" has no stage "${unknown}". Its stages are ${listed}.`);
}

/** Running an undo step again could only mean running the work after its step again. */
function requireNoUndoSteps({ plan, from = [] }: Resume): void {
  const undoes = (use: Site): boolean =>
    [use, ...ancestors(use)].some((site) => isUndoStep(site) && site.parent?.kind === "undo");
  for (const name of [from].flat()) {
    const uses = plan.sites.filter((site) => isNamed(site) && site.name === name);
    if (uses.length === 0 || !uses.every(undoes)) continue;
    throw new FatalError(
      "ResumeRefused",
      `"${name}" is an undo step, so a resume cannot start from it. A plain resume, or a stop, runs the undo steps that are owed.`,
    );
  }
}

/** The stages that are only ever used downstream of some, also in the branches that an `ifConfig` now leaves out. */
function namesAfter({ job }: Plan, names: readonly string[]): Set<string> {
  const uses = walk(outline(job.pipeline.node)).filter(isNamed);
  const after = new Set(uses.filter(({ name }) => names.includes(name)).flatMap((use) => downstreamOf(use)));
  const elsewhere = new Set(uses.filter((use) => !after.has(use)).map(({ name }) => name));
  return new Set(uses.map(({ name }) => name).filter((name) => !elsewhere.has(name)));
}

/** The ids of the steps that begin a new generation. */
function rerunIds({ plan, record, from = [], rerun }: Resume, idOf: RehearsalPass["idOf"]): string[] {
  const names = [from].flat();
  const setAside = new Set([...names, ...namesAfter(plan, names)]);
  const stored = record.layout.filter((step) => !has(step, "repeats") && (rerun || setAside.has(storedName(step))));
  const uses = plan.sites.filter((site) => isNamed(site) && names.includes(site.name));
  const formerly = uses.flatMap((use) => (isNamed(use) ? use.formerNames : []));
  const renamed = record.layout.filter((step) => formerly.includes(storedName(step)));
  const sites = rerun ? plan.sites.filter(hasGenerations) : uses.flatMap((use) => downstreamOf(use));
  // A loop that starts again leaves behind the work of the steps that it no longer has, too.
  const loops = sites.filter(({ kind }) => kind === "loop").map(idOf);
  const looped = record.layout.filter((step) => !has(step, "repeats") && step.within?.some((id) => loops.includes(id)));
  return [...[...stored, ...renamed, ...looped].map(({ id }) => id), ...sites.map(idOf)];
}

function unchosenIn({ job, sites }: Plan): Set<string> {
  const names = walk(outline(job.pipeline.node)).flatMap((site) => (isNamed(site) ? [site.name] : []));
  const uses = (name: string): number => sites.filter((site) => isNamed(site) && site.name === name).length;
  return new Set(names.filter((name) => names.filter((other) => other === name).length > uses(name)));
}

function madeAlternatives(layout: Layout, matched: RehearsalPass["matched"]): Set<Site> {
  const depthOf = ({ alternativeOf = [] }: StoredStep): number => alternativeOf.length;
  const moved = layout.flatMap((step) => {
    const site = step.config === UNKNOWN_CONFIG ? undefined : matched.get(step.id);
    return site && isNamed(site) && depthOf(describeStep(site, ({ key }) => key)) > depthOf(step) ? [site] : [];
  });
  return new Set(moved);
}

/** The context of a map or test. What it logs was logged when it first ran, and will be again. */
function contextsFor(
  { storage, record }: Resume,
  { amendments }: Findings,
  idOf: RehearsalPass["idOf"],
): RehearsalPass["contextOf"] {
  const { signal } = new AbortController();
  return (site, path) => {
    const { generation } = amendmentOf(amendments, idOf(site), path);
    return storedContext(record, site, idempotencyKeyOf(storage, record.runId, generation, idOf(site), path), signal);
  };
}

/** Goes through the run once, taking the steps of the code to be those that `pins` and the record suggest. */
async function makePass(
  resume: Resume,
  rivals: ReadonlyMap<Site, string[]>,
  pins: ReadonlyMap<string, string>,
  repaired: Findings["repaired"] = [],
): Promise<RehearsalPass> {
  const { plan, storage, record, hindsight } = resume;
  const store = new RunStore(storage, record.runId, record.expiresAt);
  const execution = record.executions + 1;
  const findings = new Findings(
    await store.amendments(record.amendments),
    resume.accept ?? [],
    record.accepted ?? [],
    execution,
  );
  const matching = matchSteps(plan.sites, record.layout, { pins, acceptsConfig: (site) => findings.accepts(site) });
  const idOf = storedIds(matching, record.layout, execution);
  const matched = new Map(plan.sites.filter(({ key }) => matching.ids.has(key)).map((site) => [idOf(site), site]));
  const reruns = new Set(rerunIds(resume, idOf));
  const hasRemoved = record.layout.some((step) => has(step, "named") && !matched.has(step.id));
  // A stage that the caller has asked to run may well repeat work.
  const isHeir = (site: Site): boolean => isNamed(site) && !matched.has(idOf(site)) && !reruns.has(idOf(site));
  const previous = usesPrevious(plan.root) && !resume.rerun ? await store.get<KeptEntry>(PREVIOUS, []) : undefined;
  const pass: RehearsalPass = {
    store,
    sites: plan.sites,
    findings,
    execution,
    repairs: resume.repair === true,
    hindsight,
    idOf,
    matched,
    successions: new Successions(hasRemoved ? plan.sites.filter(isHeir) : []),
    madeAlternatives: madeAlternatives(record.layout, matched),
    unknownConfigs: new UnknownConfigs(),
    continued: new Set(),
    owed: new OwedUndos(store),
    isUnedited: resume.isUnedited === true,
    twins: matching.twins,
    movedTaps: matching.movedTaps,
    survivors: matching.survivors,
    rivalsOf: (site) => rivals.get(site) ?? [],
    unchosen: unchosenIn(plan),
    contextOf: contextsFor(resume, findings, idOf),
    runInput: LazyValue.ofRef(store, record.input),
    previous: previous && LazyValue.ofRef(store, previous.value),
    rehearseList,
    rehearseLoop,
    rehearseSaga,
    rehearseUndo,
    ...resume.shortcuts,
  };
  if (resume.rerun && usesPrevious(plan.root)) reruns.add(PREVIOUS);
  for (const id of reruns) findings.amend([], id, { generation: execution });
  reopenForAll(pass, (site) => reruns.has(idOf(site)) || !matched.has(idOf(site)));
  for (const [path, id] of repaired) findings.repair(path, id);
  const run = new StoredRun(store, record.layout, findings.amendments);
  run.onOpenLane = (page, list) => {
    if (laneMayBeRunning(page, hindsight)) findings.running.add(pass.matched.get(list)?.label ?? list);
  };
  for (const [id, site] of pass.matched) {
    const { config } = run.steps.get(id) ?? {};
    if (config !== UNKNOWN_CONFIG && config !== describeStep(site, idOf).config) findings.accept(PROBLEMS.config(site));
  }
  const visit = visitTo(await run.root());
  findings.failsWith = certainError((await rehearse(pass, plan.root, { value: pass.runInput }, visit)).obstacle);
  await checkLeftovers(pass, undefined, visit);
  pass.unknownConfigs.check(pass);
  for (const found of pass.successions) findings.object(PROBLEMS.removed(found), found.finished, found.heir);
  return pass;
}

async function settle(resume: Resume): Promise<RehearsalPass> {
  // Uses of one stage with one config differ only in their inputs, which are known only by going through the run.
  const [rivals, pins] = [rivalsIn(resume.plan, resume.record.layout), new Pins()];
  let pass = await makePass(resume, rivals, pins.ids);
  while (pins.revise(pass)) pass = await makePass(resume, rivals, pins.ids);
  // A repair in a resource also sets aside the work before the failure, which the pass has taken for finished.
  const { repaired } = pass.findings;
  const isResource = (site: Site | undefined): boolean => site?.kind === "saga" && site.role === "resource";
  return repaired.some(([, id]) => isResource(pass.matched.get(id)))
    ? makePass(resume, rivals, pins.ids, repaired)
    : pass;
}

/** A stage with another config counts as unfinished, so only once that is accepted do the other problems show as they are. */
async function allProblems(resume: Resume, { findings: { problems } }: RehearsalPass): Promise<ResumeProblem[]> {
  const { accept = [] } = resume;
  const configs = problems.filter(({ reason, step }) => reason === "config" && !accept.includes(step));
  if (configs.length === 0) return problems;
  const steps = configs.map(({ step }) => step);
  // Accepting a stage also accepts what has become of its undo, which `--from` does not resolve.
  const undos = problems.filter(({ reason, step }) => reason === "undo" && steps.includes(step));
  const lenient = { ...resume, accept: [...accept, ...steps] };
  return [...configs, ...undos, ...(await allProblems(lenient, await settle(lenient)))];
}

/** A retry calls its stages again, and they may then give a result that passes. */
function certainError(obstacle: Obstacle | undefined): StageError | undefined {
  if (obstacle?.reason !== "failing") return undefined;
  const isRetried = [...ancestors(obstacle.cause), ...walk(obstacle.cause)].some(({ kind }) => kind === "retry");
  return isRetried ? undefined : obstacle.error;
}

/** Checks a resume. It takes time in proportion to the run. */
export async function checkResume(resume: Resume): Promise<Verdict> {
  requireKnownSteps(resume);
  requireNoUndoSteps(resume);
  const { plan, record, from = [], rerun } = resume;
  const pass = await settle(resume);
  const { findings, idOf, matched } = pass;
  const gone = record.layout.filter(({ id }) => !matched.has(id)).map((step) => ({ ...step, gone: true as const }));
  const aliases = Object.fromEntries(
    plan.sites.filter((site) => idOf(site) !== site.key).map((site) => [site.key, idOf(site)]),
  );
  return {
    undoesFirst: record.watched === true && (await markAbandoned(pass)),
    problems: await allProblems(resume, pass),
    running: [...findings.running],
    tallies: findings.tallies,
    failsWith: findings.failsWith,
    reruns: findings.repaired.length > 0 || rerun === true || [from].flat().length > 0,
    layout: [...layoutOf(plan.sites, idOf), ...gone],
    amendments: { ...findings.amendments, aliases },
    accepted: [...findings.accepted.values()],
  };
}
