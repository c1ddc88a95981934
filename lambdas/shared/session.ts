import { FatalError } from "../../lib/pipeline/errors.ts";
import type { Source } from "../../lib/pipeline/needs.ts";
import { ancestors, isInTable, type Site } from "../../lib/pipeline/site.ts";
import { type Amendments, requiredEpoch } from "../../lib/store/amendments.ts";
import type { CallStep, HandlerOptions } from "../../lib/store/embedding.ts";
import type { Entry, EntryStore, Round } from "../../lib/store/entries.ts";
import { type Epoch, epochFrom, latest, type Term, termFrom } from "../../lib/store/epochs.ts";
import type { LazyValue } from "../../lib/store/lazy-value.ts";
import type { Hindsight } from "../../lib/store/leases.ts";
import type { JobStorage, RunStore } from "../../lib/store/run-store.ts";
import { type RunRecord, Runs } from "../../lib/store/runs.ts";
import type { Plan } from "../../lib/synth/plan.ts";
import type { RunHeader } from "../../lib/synth/protocol.ts";
import { wholeSeconds } from "../../lib/synth/retriers.ts";
import type { Position } from "./position.ts";

const CLOCK_SLACK_MS = 1000;

/** What one invocation has, whichever run it serves. */
export interface Host {
  readonly plan: Plan;
  readonly storage: JobStorage;
  readonly callStep: CallStep;
  /** The stage or callback whose function this is; absent in the control function. */
  readonly step?: string;
  /** How often Step Functions has retried the state. */
  readonly retries: number;
  readonly signal: AbortSignal;
  readonly remainingMs: () => number;
  /** The stage's timeout, if its function's is longer. */
  readonly timeoutMs?: number;
  readonly memoryMb: number;
  readonly hostId?: string;
  readonly idle?: HandlerOptions["idle"];
}

/** One invocation's work on one run. */
export interface Session extends Host {
  readonly run: RunHeader;
  readonly store: RunStore;
  readonly amendments: Amendments;
  /** In a lane, the item at hand, which keeps the entries of the steps that have no states of their own. */
  readonly item?: EntryStore & { readonly input: LazyValue; set(step: string, entry: undefined): void };
  /** The values that stages have needed in this invocation, each with the item that it was for. */
  readonly needs: Map<Source, { readonly key: string; readonly value: Promise<LazyValue> }>;
  /** In a saga: the key of the word that this invocation is at work, and the check that it still may be. */
  readonly presence?: string;
  readonly requireWanted?: () => Promise<void>;
  /** When the work began, if that was in an invocation that died. */
  readonly enteredAt?: number;
}

/** The term that this invocation belongs to. */
export function termOf({ run }: Session): Term {
  return termFrom(run.execution, run.redrives);
}

/** The id under which a site's entries are stored. */
export function idOf({ amendments }: Session, site: Site): string {
  return amendments.aliases[site.key] ?? site.key;
}

/** The rounds that the scopes around a site are in, outermost first. */
export function roundsAround(site: Site, { rounds }: Pick<Position, "rounds">): Round[] {
  return ancestors(site)
    .flatMap(({ id }) => rounds[id] ?? [])
    .reverse();
}

/** What those rounds add to a site's idempotency keys. */
export function saltsAround(site: Site, position: Pick<Position, "rounds">): string[] {
  return roundsAround(site, position).flatMap(({ salt }) => salt ?? []);
}

/** The epoch that a site's entry needs to count now. */
export function requiredFor(session: Session, site: Site, position: Pick<Position, "path" | "rounds">): Epoch {
  const rounds = roundsAround(site, position).map(({ epoch }) => epoch);
  return requiredEpoch(session.amendments, idOf(session, site), position.path, rounds);
}

/** The epoch that a site's entry is written in. It outranks whatever earlier executions wrote. */
export function epochFor(session: Session, site: Site, position: Pick<Position, "path" | "rounds">): Epoch {
  return latest(requiredFor(session, site, position), epochFrom(session.run.execution));
}

function entriesOf({ item, store }: Session, site: Site): EntryStore {
  return item && !isInTable(site) ? item : store;
}

/** In a saga that a lane takes forward, a call's outcome goes to the table, and its lease to the journal, where a crash is judged. */
function leaseHolder({ item }: Session, site: Site): Session["item"] {
  return item && site.kind === "stage" && isInTable(site) ? item : undefined;
}

/** A site's entry. Unless `always`, the table is not read when nothing can have been stored. */
export async function entryOf<E extends Entry>(
  session: Session,
  site: Site,
  position: Position,
  always = false,
): Promise<E | undefined> {
  const [entries, id, holder] = [entriesOf(session, site), idOf(session, site), leaseHolder(session, site)];
  const stored =
    always || position.replay || entries !== session.store ? await entries.get<E>(id, position.path) : undefined;
  const leased = holder && (await holder.get<E>(id, position.path));
  return leased && leased.rank > (stored?.rank ?? "") ? leased : stored;
}

/** Writes a site's entry, and gives the one that stands. */
export async function putEntry<E extends Entry>(
  session: Session,
  site: Site,
  { path }: Position,
  entry: E,
  seen?: Entry | null,
): Promise<E> {
  const [id, holder] = [idOf(session, site), leaseHolder(session, site)];
  if (holder && "lease" in entry) return holder.put(id, path, entry);
  const winner = await entriesOf(session, site).put(id, path, entry, seen);
  holder?.set(id, undefined);
  return winner;
}

/** What this invocation knows about the calls of earlier executions. */
export function hindsightOf({ hostId, run }: Session): Hindsight {
  return { now: Date.now(), hostId, interrupted: run.interrupted };
}

/** The error of an execution that finds that the run has gone on without it. */
export function disowned(runId: string): FatalError {
  return new FatalError("RunDisowned", `Run "${runId}" was stopped, or another execution has taken it over.`);
}

/** Ends work that has outlived its execution, or its saga. */
export async function requireOwnership({ storage, run, plan, requireWanted }: Session): Promise<RunRecord> {
  const [record] = await Promise.all([new Runs(storage).get(run.id), requireWanted?.()]);
  if (record?.owner.arn !== run.owner || ["STOPPED", "TIMED_OUT"].includes(record.status)) throw disowned(run.id);
  // The machine's own timeout tells nobody. A redrive starts it again.
  const timeoutMs = plan.watched || run.redrives > 0 ? undefined : plan.job.timeoutMs;
  if (timeoutMs && Date.now() > record.owner.startedAt + wholeSeconds(timeoutMs) * 1000 + CLOCK_SLACK_MS)
    throw disowned(run.id);
  return record;
}

/** When to abort the signal of a call that has this long. */
export function abortTimeIn(ms: number): number {
  return Math.max(ms - 500, ms * 0.9);
}
