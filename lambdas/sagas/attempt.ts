// The entry of one saga, for one item. Each attempt is a round, and undoing one voids its work.

import { FatalError, type StageError } from "../../lib/pipeline/errors.ts";
import type { SiteOf } from "../../lib/pipeline/site.ts";
import { amendmentOf, counts, requiredEpoch } from "../../lib/store/amendments.ts";
import { hashText } from "../../lib/store/digest.ts";
import type { RoundEntry, SagaState } from "../../lib/store/entries.ts";
import { type Epoch, epochFrom, executionOf, latest, rankFrom, sortable } from "../../lib/store/epochs.ts";
import { toFailure } from "../../lib/store/failure.ts";
import { ServiceFault } from "../../lib/store/fault.ts";
import { noteHalt } from "../../lib/store/halt.ts";
import { sagaSalt } from "../../lib/store/idempotency.ts";
import { UndoLog, type UndoRecord } from "../../lib/store/undo-log.ts";
import type { Whereabouts } from "../shared/position.ts";
import { idOf, requiredFor, roundsAround, type Session, termOf } from "../shared/session.ts";
import { mayBeRecovered, SUPERSEDED } from "../shared/thrown.ts";
import { attemptOf, logAround, logFor, surroundingsOf, undoingLogOf } from "./surroundings.ts";
import { workOf } from "./undoable.ts";

type SagaEntry = RoundEntry & { readonly saga: SagaState };

/** A saga's latest attempt. */
export class Attempt {
  readonly site: SiteOf<"saga">;
  /** The position around the saga. */
  readonly outside: Whereabouts;
  /** The epoch that its entry needs to count. */
  readonly required: Epoch;
  readonly #session: Session;
  #entry: SagaEntry | undefined;
  #listedLog: string | undefined;

  private constructor(session: Session, site: SiteOf<"saga">, outside: Whereabouts, entry: SagaEntry | undefined) {
    this.site = site;
    this.outside = outside;
    this.required = requiredFor(session, site, outside);
    this.#session = session;
    this.#entry = entry;
  }

  static async read(
    session: Session,
    site: SiteOf<"saga">,
    { items, path, rounds, replay }: Whereabouts,
  ): Promise<Attempt> {
    const entry = await session.store.get<SagaEntry>(idOf(session, site), path);
    return new Attempt(session, site, { items, path, rounds, replay }, entry);
  }

  /** For one who has found the attempt with this log in the log around it, which shows that no saga has undone it. */
  foundIn(log: string): this {
    this.#listedLog = log;
    return this;
  }

  /** What has become of it, unless a saga around it has been undone since. */
  get state(): SagaState | undefined {
    const state = this.#entry?.saga;
    if (state?.log === this.#listedLog) return state;
    // If it still counts, an edit has changed the sagas around it, and the resume has undone an attempt that was open.
    const holds = state?.within === attemptOf(this.site, this.outside) || (this.counts && state?.status !== "open");
    return holds ? state : undefined;
  }

  /** Whether no retry around it, and no `--from`, has set it aside. */
  get counts(): boolean {
    return counts(this.#entry, this.required);
  }

  /** Whether it is open, and no resume has abandoned it since. */
  get goesOn(): boolean {
    const { abandoned } = amendmentOf(this.#session.amendments, idOf(this.#session, this.site), this.outside.path);
    return this.state?.status === "open" && executionOf((this.#entry as SagaEntry).term) >= abandoned;
  }

  /** Whether it is complete, and a retry or poll around it, not a resume, has set it aside. */
  get isRepeated(): boolean {
    if (this.state?.status !== "done" || this.counts) return false;
    const { amendments } = this.#session;
    return counts(this.#entry, requiredEpoch(amendments, idOf(this.#session, this.site), this.outside.path, []));
  }

  /** The position of the steps in it. */
  get inside(): Whereabouts {
    const { round, epoch, saga } = this.#entry as SagaEntry;
    // An implicit saga sets nothing aside: the items that a failed list has finished stay so.
    const own =
      this.site.role === "implicit"
        ? { epoch: this.required }
        : { epoch, salt: sagaSalt(idOf(this.#session, this.site), round) };
    const rounds = { ...this.outside.rounds, [this.site.id]: { round, since: 0, failures: [], log: saga.log, ...own } };
    return { ...this.outside, rounds, replay: this.outside.replay || saga.again === true };
  }

  /** Begins an attempt, or takes up the one that is under way, and has the saga around it list it. `input` is a digest. */
  async open(input: string): Promise<void> {
    const [session, before] = [this.#session, this.#entry];
    const status = this.counts ? this.state?.status : undefined;
    const parent = logAround(this.site, this.outside);
    const isUnderWay = status === "open" || status === "releasing";
    const { reopened } = amendmentOf(session.amendments, idOf(session, this.site), this.outside.path);
    const staysDone = status === "done" && executionOf((before as SagaEntry).term) >= reopened;
    const { listed, place, log: held } = this.state ?? {};
    if ((isUnderWay || staysDone) && listed?.log === parent && place === this.#placeOf(held as string, input)) return;
    // What was released is gone, so acquiring it again is new work.
    const isReleased = this.site.role === "resource" && before?.saga.status === "done";
    const round = (before?.round ?? 0) + (isReleased ? 1 : 0);
    // A later execution than the one that failed may have done the undoing or the release, whose entries must not count either.
    const epoch = latest(
      this.required,
      before?.epoch,
      isReleased || this.state?.status === "undone" ? this.#epochOf(round) : undefined,
    );
    const log = isUnderWay ? (this.state as SagaState).log : logFor(session, this.site, this.outside, round);
    const listing = await this.#list(log, input);
    const fresh = { status: "open", log, within: attemptOf(this.site, this.outside), again: before && true } as const;
    const kept = isUnderWay
      ? (this.state as SagaState)
      : { ...fresh, wasDone: this.state?.status === "done" || undefined };
    await this.#write({ round, epoch }, { ...kept, ...listing });
  }

  #placeOf(log: string, input: string): string | undefined {
    const undoing = this.site.role === "implicit" ? undefined : undoingLogOf(this.site, this.outside);
    return undoing && hashText(JSON.stringify([undoing, log, workOf(this.#session, this.site, this.outside, input)]));
  }

  #recordOf(log: string): UndoRecord {
    const [session, { site, outside }] = [this.#session, this];
    return { step: idOf(session, site), path: outside.path, inner: { ...surroundingsOf(session, site, outside), log } };
  }

  /** Like a step, it is undone in the place of its first start, among the steps of the saga that would undo it. */
  async #list(log: string, input: string): Promise<Pick<SagaState, "listed" | "place">> {
    const [session, { site, outside }] = [this.#session, this];
    const [parent, undoing, place] = [logAround(site, outside), undoingLogOf(site, outside), this.#placeOf(log, input)];
    const before = this.#entry?.saga;
    const placeIn = place !== undefined && place !== before?.place ? undoing : undefined;
    const hasPlace = placeIn && before?.log === log && before.listed.log === parent;
    const after = hasPlace ? await new UndoLog(session.store, log).newestKey() : undefined;
    const record = { ...this.#recordOf(log), after };
    if (placeIn && placeIn !== parent) await new UndoLog(session.store, placeIn).append(record, { closed: true });
    const key = await new UndoLog(session.store, parent).append({
      ...record,
      ...(undoing && placeIn !== parent && { isUnplaced: true }),
    });
    return { listed: { log: parent, key }, place };
  }

  /** Begins to undo it though it is complete. It is then under way again, where a stop or a failure beside it must find it. */
  async takeBack(): Promise<void> {
    const [parent, record] = [logAround(this.site, this.outside), this.#recordOf((this.state as SagaState).log)];
    const key = await new UndoLog(this.#session.store, parent).append({ ...record, isUnplaced: true });
    await this.beginUndoing(undefined, undefined, { log: parent, key });
  }

  /** Cuts off the work in it, and sets that work aside. */
  async beginUndoing(
    error?: StageError,
    input?: string,
    listed = (this.#entry as SagaEntry).saga.listed,
  ): Promise<void> {
    const session = this.#session;
    const round = (this.#entry as SagaEntry).round + 1;
    if (this.site.role === "saga") await noteHalt(session.store, { undone: session.run.execution });
    const failure = error && toFailure(error, mayBeRecovered(this.site));
    const failed = { failure, input, endedIn: termOf(session), under: this.required, value: undefined };
    await this.#write(
      { round, epoch: this.#epochOf(round) },
      { ...(this.#entry as SagaEntry).saga, ...failed, listed, status: "undoing" },
    );
  }

  /** Moves it on. Once it is done or undone, the saga around it need not look into it after a failure beside it. */
  async advance(changes: Partial<SagaState>, keepsKeys = false): Promise<void> {
    const { saga, round, epoch } = this.#entry as SagaEntry;
    // The run may not come back to it, and what a later execution has undone must not pass for finished work.
    const after = changes.status === "undone" ? latest(epoch, this.#epochOf(round)) : epoch;
    await this.#write({ round: keepsKeys ? round - 1 : round, epoch: after }, { ...saga, ...changes });
    const isClosed = changes.status === "done" || changes.status === "undone";
    if (isClosed) await new UndoLog(this.#session.store, saga.listed.log).close(saga.listed.key);
  }

  #epochOf(round: number): Epoch {
    const outer = roundsAround(this.site, this.outside).map((scope) => scope.round);
    return this.site.role === "implicit" ? this.required : epochFrom(this.#session.run.execution, [...outer, round]);
  }

  async #write(changes: Partial<RoundEntry>, state: Omit<SagaState, "revision">): Promise<void> {
    const [session, before] = [this.#session, this.#entry];
    const [term, revision] = [termOf(session), (before?.saga.revision ?? 0) + 1];
    const fields = { term, rank: rankFrom(term, sortable(revision)), saga: { ...state, revision } };
    const entry = { kind: "round", since: 0, failures: [], ...before, ...changes, ...fields } as SagaEntry;
    this.#entry = await session.store.put(idOf(session, this.site), this.outside.path, entry, before ?? null);
    if (this.#entry.rank === entry.rank && this.#entry.saga.status === state.status) return;
    if (this.#entry.term > term)
      throw new FatalError(SUPERSEDED, `A later execution has taken over "${this.site.label}".`);
    throw new ServiceFault(`go on with ${this.site.label}`, new Error("another invocation of this state has"));
  }
}
