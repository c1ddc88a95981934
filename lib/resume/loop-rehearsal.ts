// Rehearses a loop, a few rounds at a time. A finished round is never entered again, so the code has to give what it gave.

import { isPaginated, progressOf, requireRound } from "../pipeline/rounds.ts";
import { childOf, type SiteOf } from "../pipeline/site.ts";
import type { Ref } from "../store/blobs.ts";
import type { LoopEntry, LoopRoundEntry } from "../store/entries.ts";
import { LazyValue } from "../store/lazy-value.ts";
import { TRANSFERS } from "../store/run-store.ts";
import type { StoredItem } from "../store/stored-run.ts";
import { attempt, noteAhead, objectTo } from "./call-rehearsal.ts";
import { checkLeftovers } from "./leftovers.ts";
import { causesOf, digestOf, type Flow, type ItemVisit, type Obstacle, type RehearsalPass, visitTo } from "./pass.ts";
import { PROBLEMS } from "./problems.ts";
import { rehearse } from "./rehearsal.ts";

type LoopSite = SiteOf<"loop">;

/** What comes of a round. Its value is the input of the next, and its result is that of a `paginate`'s body. */
interface RoundFlow extends Flow {
  readonly isLast?: boolean;
  readonly result?: LazyValue;
}

class LoopRehearsal {
  readonly #pass: RehearsalPass;
  readonly #site: LoopSite;
  readonly #id: string;
  readonly #visit: ItemVisit;
  /** What goes into the loop. */
  readonly #flow: Flow;

  constructor(pass: RehearsalPass, site: LoopSite, flow: Flow, visit: ItemVisit) {
    this.#pass = pass;
    this.#site = site;
    this.#id = pass.idOf(site);
    this.#flow = flow;
    this.#visit = visit;
  }

  /** What would come of the loop. */
  async run(): Promise<Flow> {
    const { item: holder } = this.#visit;
    const unfinished = await this.#storedRounds();
    const output = unfinished ? undefined : this.#lazy(holder.finished<LoopEntry>(this.#id)?.value);
    if (output) return { value: output, obstacle: this.#flow.obstacle };
    return { obstacle: unfinished ?? this.#flow.obstacle ?? { reason: "unfinished", cause: this.#site } };
  }

  /** Goes through the rounds that have ended and the one after them, and gives what keeps the first from finishing. */
  async #storedRounds(): Promise<Obstacle | undefined> {
    // Each finished round has stored the input of the next, so they need not wait for each other.
    const due: (() => Promise<void>)[] = [];
    const checkDue = (): Promise<unknown> => Promise.all(due.splice(0).map((check) => check()));
    let unfinished: Obstacle | undefined;
    let last: RoundFlow = this.#flow;
    for await (const [round, item] of this.#visit.item.rounds(this.#id, 0, Infinity)) {
      const [given, stored] = [last, this.#asStored(item)];
      const entry = item.entries[this.#id] as LoopRoundEntry | undefined;
      if (stored) due.push(() => this.#check(round, item, given, stored));
      if (!stored || due.length === TRANSFERS) await checkDue();
      last = stored ?? (await this.#round(round, item, given));
      if (!stored) unfinished ??= last.obstacle;
      // A repair opens a page again, and leaves those after it as they are.
      if (entry?.done && last.value) last = { ...last, obstacle: this.#flow.obstacle };
      if (!entry?.done || entry.isLast) break;
    }
    await checkDue();
    if (!last.isLast) noteAhead(this.#pass, this.#site, last, this.#visit);
    return unfinished;
  }

  #lazy(ref: Ref | undefined): LazyValue | undefined {
    return ref && LazyValue.ofRef(this.#pass.store, ref);
  }

  /** What came of a round, if it has finished. */
  #asStored(item: StoredItem): RoundFlow | undefined {
    const entry = item.finished<LoopRoundEntry>(this.#id);
    if (!entry) return undefined;
    const { next, result, isLast } = entry;
    return { value: this.#lazy(next), result: this.#lazy(result), isLast, obstacle: this.#flow.obstacle };
  }

  /** What the code would make of a round. */
  async #round(round: number, item: StoredItem, given: Flow): Promise<RoundFlow> {
    const [pass, site, outer] = [this.#pass, this.#site, this.#visit];
    const isFinished = item.finished(this.#id) !== undefined;
    const open = visitTo(item, [...outer.indices, round], outer.handled, outer);
    const visit = isFinished ? { ...open, isClosed: (): boolean => !!item.finished(this.#id) } : open;
    const input = await attempt(site, given, outer, async () => {
      if (!isFinished) requireRound(site, round);
      return given;
    });
    const output = await rehearse(pass, childOf(site), input, visit);
    const { page, ...progress } = await this.#progress(input, output);
    const body: Flow = isPaginated(site) ? await rehearse(pass, childOf(site, 1), page, visit) : page;
    await checkLeftovers(pass, this.#id, visit);
    if (visit.toRun.size > 0) outer.toRun.add(site);
    return { ...progress, result: isPaginated(site) ? body.value : undefined, obstacle: body.obstacle };
  }

  /** How the loop would go on from the output of its step or fetch. */
  async #progress(input: Flow, output: Flow): Promise<RoundFlow & { readonly page: Flow }> {
    const [{ store, contextOf }, site, outer] = [this.#pass, this.#site, this.#visit];
    const { obstacle } = output;
    let progress: RoundFlow = {};
    const page = await attempt(site, input.value ? output : { obstacle }, outer, async (value) => {
      const context = contextOf(site, outer.item.path);
      const { isLast, next, page } = await progressOf(site, await input.value?.value(), await value.value(), context);
      progress = { isLast, value: isPaginated(site) ? LazyValue.ofValue(store, next) : value };
      return { value: LazyValue.ofValue(store, page), obstacle };
    });
    return { ...progress, page };
  }

  /** Objects if a finished round would now do more work, or come to something else. */
  async #check(round: number, item: StoredItem, given: Flow, stored: RoundFlow): Promise<void> {
    const [pass, site] = [this.#pass, this.#site];
    const now = await this.#round(round, item, given);
    const entry = item.finished<LoopRoundEntry>(this.#id);
    // A repair has opened it.
    if (!entry) return;
    if (given.obstacle?.reason === "unfinished") objectTo(pass, given.obstacle, site, item);
    if (given.obstacle) return;
    const isSame =
      !now.obstacle &&
      now.isLast === stored.isLast &&
      (await digestOf(given.value)) === entry.input &&
      (await digestOf(now.value)) === (await digestOf(stored.value)) &&
      (await digestOf(now.result)) === (await digestOf(stored.result));
    if (isSame) return;
    for (const cause of causesOf(now.obstacle, pass))
      pass.findings.object(PROBLEMS.round(site, cause), { item, id: this.#id, site }, cause);
  }
}

/** What would come of a loop. */
export function rehearseLoop(pass: RehearsalPass, site: LoopSite, flow: Flow, visit: ItemVisit): Promise<Flow> {
  visit.lists.add(pass.idOf(site));
  return new LoopRehearsal(pass, site, flow, visit).run();
}
