import { FatalError, type StageError } from "../../lib/pipeline/errors.ts";
import { has, isNamed } from "../../lib/pipeline/kinds.ts";
import { blame } from "../../lib/pipeline/semantics.ts";
import type { Site } from "../../lib/pipeline/site.ts";
import { PROBLEMS, resumeRefused } from "../../lib/resume/problems.ts";
import { amendmentOf, counts, isFinished, isKept } from "../../lib/store/amendments.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import { withCall } from "../../lib/store/call-history.ts";
import { claimForCodec } from "../../lib/store/encoding.ts";
import { type Call, type CallEntry, CUT_SHORT, finishedIn, PREVIEW_LENGTH } from "../../lib/store/entries.ts";
import { type Epoch, epochFrom, RANKS } from "../../lib/store/epochs.ts";
import { fromFailure, loggedFailure, toFailure } from "../../lib/store/failure.ts";
import { StillRunning } from "../../lib/store/fault.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { scopeOf } from "../shared/context.ts";
import { logEvent, type RuntimeEvent } from "../shared/log.ts";
import type { Position } from "../shared/position.ts";
import { entryOf, epochFor, idOf, putEntry, requiredFor, type Session, termOf } from "../shared/session.ts";
import { mayBeRecovered, SUPERSEDED } from "../shared/thrown.ts";
import { needsFor } from "./needs.ts";

/** One call of a step whose result is stored before anything else sees it. */
export class Checkpoint {
  /** What was stored before. */
  readonly stored: CallEntry | undefined;
  readonly #session: Session;
  readonly #site: Site;
  readonly #position: Position;
  readonly #input: string;
  readonly #epoch: Epoch;
  /** The calls before this one, in this generation. */
  #earlier: Pick<CallEntry, "calls" | "history" | "forgotten"> = { calls: 0, history: [] };
  #startedAt: number | undefined;
  #needs: string | undefined;

  private constructor(session: Session, site: Site, position: Position, input: string, stored: CallEntry | undefined) {
    this.#session = session;
    this.#site = site;
    this.#position = position;
    this.#input = input;
    this.#epoch = epochFor(session, site, position);
    this.stored = stored;
    if (
      stored &&
      counts(stored, epochFrom(amendmentOf(session.amendments, idOf(session, site), position.path).generation))
    ) {
      const isLost = (call: Call): boolean => !stored.done && !stored.failure && call === stored.history.at(-1);
      const mark: Partial<Call> = stored.lease ? { error: CUT_SHORT } : { open: true };
      const history = stored.history.map((call) => (isLost(call) ? { ...call, ...mark } : call));
      this.#earlier = { calls: stored.calls, history, forgotten: stored.forgotten };
    }
  }

  /** Looks up what is stored about a step, for a new call. */
  static async open(session: Session, site: Site, position: Position, always = false): Promise<Checkpoint> {
    const stored = await entryOf<CallEntry>(session, site, position, always);
    const checkpoint = new Checkpoint(session, site, position, await position.value.digest(), stored);
    const mayCall =
      site.kind === "stage" && site.name === session.step && !isFinished(stored, requiredFor(session, site, position));
    const needs = mayCall ? await needsFor(session, site, position) : undefined;
    [position.needs, checkpoint.#needs] = [needs?.values, needs?.digest];
    return checkpoint;
  }

  /** The number of the call that is being made. */
  get attempt(): number {
    return this.#earlier.calls + 1;
  }

  /** Makes this the call that an earlier state began in this term and round, if one did and it has no outcome. */
  takeUp(): this {
    const { stored } = this;
    if (stored?.epoch !== this.#epoch || stored.term !== termOf(this.#session) || stored.failure) return this;
    this.#earlier = { calls: stored.calls - 1, history: stored.history.slice(0, -1), forgotten: stored.forgotten };
    this.#startedAt = stored.history.at(-1)?.startedAt;
    return this;
  }

  /** Takes the stored result, if there is one. A failure whose report was lost is thrown again, with no new call. */
  replay(): boolean {
    const { stored } = this;
    const term = termOf(this.#session);
    if (stored?.failure && stored.rank >= RANKS.ended(this.#epoch, term)) throw fromFailure(stored.failure);
    if (!isFinished(stored, requiredFor(this.#session, this.#site, this.#position))) return false;
    this.#take(stored);
    // A reply is stored by whoever sends it, during this very term.
    if (stored.term === term) this.#log("finished", "Answered", { ms: stored.history.at(-1)?.ms });
    else this.#log("replayed", "Took the stored result");
    return true;
  }

  /** Stores that the call is about to begin. False means that another has given the result meanwhile. */
  async begin(fields: Pick<CallEntry, "lease" | "token" | "signalKey">): Promise<boolean> {
    const term = termOf(this.#session);
    const entry = await this.#entry({
      ...fields,
      rank: RANKS.began(this.#epoch, term, this.attempt, Date.now()),
      term,
    });
    // On a resume, an earlier execution's call may begin between our read and this write.
    const seen = fields.lease && this.#position.replay ? (this.stored ?? null) : undefined;
    const winner = await putEntry(this.#session, this.#site, this.#position, entry, seen);
    if (winner.rank === entry.rank || !fields.lease) return true;
    if (winner.rank < entry.rank) throw new StillRunning([this.#site.label]);
    this.#take(winner);
    return false;
  }

  /** Makes the call, and stores its result or its error. */
  async run(call: (input: unknown) => unknown): Promise<void> {
    const output = await this.attemptCall(async (input) => {
      const value = await call(input);
      if (isNamed(this.#site) && this.#site.codec) claimForCodec(value, this.#site.name);
      return LazyValue.ofValue(this.#session.store, value).stored();
    });
    if (!output) return;
    const entry = await this.#entry({
      ...finishedIn(this.#epoch),
      value: await output.ref(this.#session.plan.inlineBytes),
    });
    const winner = await putEntry(this.#session, this.#site, this.#position, entry);
    if (winner === entry) this.#position.value = output;
    else this.#take(winner);
    this.#log("finished", "Finished", { ms: entry.history.at(-1)?.ms });
  }

  /** Makes a call whose error is stored, but whose result is not yet the step's. */
  async attemptCall<Result>(call: (input: unknown) => Result): Promise<Awaited<Result> | undefined> {
    const { value } = this.#position;
    // In a lane a retry or a fallback gets the same value again, and the stage may change its input.
    const input = await (this.#session.item ? await value.stored() : value).value();
    if (this.#startedAt === undefined) this.#log("started", "Started");
    this.#startedAt ??= Date.now();
    try {
      return await call(input);
    } catch (thrown) {
      await this.fail(blame(this.#site, thrown, this.#position.items));
      return undefined;
    }
  }

  /** Stores the call's error and throws it, unless a result was stored first. */
  async fail(error: StageError): Promise<void> {
    const failure = toFailure(error, mayBeRecovered(this.#site));
    const { message: summary, fields } = loggedFailure(error, PREVIEW_LENGTH);
    const term = termOf(this.#session);
    const entry = await this.#entry(
      { rank: RANKS.ended(this.#epoch, term), term, failure, given: await this.#given() },
      summary,
    );
    const winner = await putEntry(this.#session, this.#site, this.#position, entry);
    if (isFinished(winner, this.#epoch)) return this.#take(winner);
    this.#log("failed", summary, fields);
    throw error;
  }

  /** The map that made a failed call's input may have changed by the time that somebody wants to see it. */
  async #given(): Promise<Ref | undefined> {
    const { item, plan } = this.#session;
    const { value } = this.#position;
    const isShort = (await value.preview(PREVIEW_LENGTH)).length < PREVIEW_LENGTH;
    return isShort || (await item?.input.digest()) === this.#input ? undefined : value.ref(plan.inlineBytes);
  }

  #take(entry: CallEntry): void {
    const { amendments, store } = this.#session;
    const fits =
      entry.input === this.#input || isKept(amendments, idOf(this.#session, this.#site), this.#position.path, entry);
    if (!entry.done || (!fits && entry.epoch > this.#epoch)) {
      throw new FatalError(SUPERSEDED, `A later attempt has taken over "${this.#site.label}".`);
    }
    if (!fits) throw resumeRefused(PROBLEMS.input(this.#site));
    this.#position.value = LazyValue.ofRef(store, entry.value as Ref);
  }

  async #entry(fields: Partial<CallEntry> & Pick<CallEntry, "rank">, error?: string): Promise<CallEntry> {
    const { run, item, enteredAt } = this.#session;
    const now = Date.now();
    const startedAt = this.#startedAt ?? (enteredAt || now);
    const call: Call = { execution: run.execution, startedAt, ms: Math.max(0, now - startedAt), error };
    return {
      kind: "call",
      epoch: this.#epoch,
      calls: this.attempt,
      ...withCall(this.#earlier, call),
      input: this.#input,
      needs: this.#needs,
      preview: item && !error ? undefined : await this.#position.value.preview(PREVIEW_LENGTH),
      item: has(this.#site, "ownStates") ? this.#position.items : undefined,
      ...fields,
    };
  }

  #log(event: RuntimeEvent, message: string, fields?: Record<string, unknown>): void {
    // A lane logs counts instead, since a line per item would cost more than the item.
    if (this.#session.item && event !== "failed") return;
    logEvent(scopeOf(this.#session, this.#site, this.#position, this.attempt), event, message, fields);
  }
}
