// Rehearses a loop. Each finished round is a checkpoint, so of a long loop only the first and the latest are gone through.

import { isPaginated, progressOf, requireRound } from "../pipeline/rounds.ts";
import { childOf, type SiteOf } from "../pipeline/site.ts";
import type { Ref } from "../store/blobs.ts";
import type { LoopEntry, LoopRoundEntry } from "../store/entries.ts";
import { LazyValue } from "../store/lazy-value.ts";
import { roundId } from "../store/loops.ts";
import type { StoredItem } from "../store/stored-run.ts";
import { checkLeftovers } from "./leftovers.ts";
import { type Flow, type ItemVisit, type Obstacle, type RehearsalPass, visitTo } from "./pass.ts";
import { PROBLEMS } from "./problems.ts";
import { attempt, rehearse } from "./rehearsal.ts";

type LoopSite = SiteOf<"loop">;

/** What comes of a round. Its value is the input of the next. */
interface RoundFlow extends Flow {
  readonly isLast?: boolean;
  readonly result?: LazyValue;
}

const ROUNDS_AT_EACH_END = 100;

class LoopRehearsal {
  readonly #pass: RehearsalPass;
  readonly #site: LoopSite;
  readonly #id: string;
  readonly #visit: ItemVisit;
  /** What keeps the first unfinished round from finishing. */
  #obstacle: Obstacle | undefined;

  constructor(pass: RehearsalPass, site: LoopSite, visit: ItemVisit) {
    this.#pass = pass;
    this.#site = site;
    this.#id = pass.idOf(site);
    this.#visit = visit;
  }

  async run(flow: Flow): Promise<Flow> {
    const { item: holder } = this.#visit;
    let last: RoundFlow = flow;
    let next = 0;
    for await (const [round, item] of this.#storedRounds()) {
      const stored = item.finished<LoopRoundEntry>(this.#id);
      // After a gap, a round only gives the next its input.
      const outcome = round === next ? await this.#round(round, item, last) : last;
      next = round + 1;
      // A repair can open a round before finished ones, whose pages stay as they are.
      this.#obstacle ??= stored ? undefined : outcome.obstacle;
      last = stored ? { value: this.#lazy(stored.next), isLast: stored.isLast, obstacle: flow.obstacle } : outcome;
      if (this.#pass.repairs && last.value) last = { ...last, obstacle: flow.obstacle };
    }
    for (; !last.isLast && !this.#obstacle; next++) {
      last = await this.#round(next, holder.child(this.#id, roundId(next), {}), last);
      this.#obstacle = last.obstacle;
    }
    const output = holder.finished<LoopEntry>(this.#id)?.value;
    if (output && !this.#obstacle) return { value: this.#lazy(output), obstacle: flow.obstacle };
    return { obstacle: this.#obstacle ?? flow.obstacle ?? { reason: "unfinished", cause: this.#site } };
  }

  async *#storedRounds(): AsyncGenerator<readonly [number, StoredItem]> {
    const { item: holder } = this.#visit;
    const count = await holder.roundCount(this.#id);
    const resumesAt = this.#pass.repairs ? 0 : Math.max(0, count - ROUNDS_AT_EACH_END);
    yield* holder.rounds(this.#id, 0, Math.min(ROUNDS_AT_EACH_END, resumesAt));
    yield* holder.rounds(this.#id, resumesAt, count);
  }

  #lazy(ref: Ref | undefined): LazyValue | undefined {
    return ref && LazyValue.ofRef(this.#pass.store, ref);
  }

  async #round(round: number, item: StoredItem, given: Flow): Promise<RoundFlow> {
    const [pass, site, outer] = [this.#pass, this.#site, this.#visit];
    const visit = visitTo(item, [...outer.indices, round], outer.handled, outer);
    const input = await attempt(site, given, outer, async () => {
      if (!item.finished(this.#id)) requireRound(site, round);
      return given;
    });
    const output = await rehearse(pass, childOf(site), input, visit);
    let flow: RoundFlow = { obstacle: output.obstacle };
    const page = await attempt(site, input.value ? output : flow, outer, async (value) => {
      const context = pass.contextOf(site, outer.item.path);
      const { isLast, next, page } = await progressOf(site, await input.value?.value(), await value.value(), context);
      flow = { isLast, value: LazyValue.ofValue(pass.store, next) };
      return { value: LazyValue.ofValue(pass.store, page), obstacle: output.obstacle };
    });
    const body = isPaginated(site) ? await rehearse(pass, childOf(site, 1), page, visit) : { obstacle: page.obstacle };
    await checkLeftovers(pass, this.#id, visit);
    if (visit.toRun.size > 0) outer.toRun.add(site);
    const outcome = { ...flow, result: body.value, obstacle: body.obstacle };
    await this.#compare(item, input, outcome);
    return outcome;
  }

  /** A finished round is not entered again, so the code has to give what it gave. */
  async #compare(item: StoredItem, input: Flow, { obstacle, value, result, isLast }: RoundFlow): Promise<void> {
    const stored = item.finished<LoopRoundEntry>(this.#id);
    if (!stored || input.obstacle?.reason === "bypassed") return;
    const digests = (...values: (LazyValue | undefined)[]): Promise<string> =>
      Promise.all(values.map((one) => one?.digest().catch(() => undefined))).then(String);
    const isSame =
      !obstacle &&
      isLast === stored.isLast &&
      (await input.value?.digest()) === stored.input &&
      (await digests(value, result)) === (await digests(this.#lazy(stored.next), this.#lazy(stored.result)));
    const finished = { item, id: this.#id, site: this.#site };
    const cause = obstacle?.reason === "unfinished" ? obstacle.cause : undefined;
    if (!isSame && !input.obstacle) this.#pass.findings.object(PROBLEMS.round(this.#site, cause), finished, cause);
  }
}

/** What would come of a loop. */
export function rehearseLoop(pass: RehearsalPass, site: LoopSite, flow: Flow, visit: ItemVisit): Promise<Flow> {
  visit.lists.add(pass.idOf(site));
  return new LoopRehearsal(pass, site, visit).run(flow);
}
