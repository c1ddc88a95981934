// Rehearses a list, one item at a time as its journal gives them, so that a million items fit in memory.
import { isNamed } from "../pipeline/kinds.ts";
import { failuresAllowed, tooManyFailures } from "../pipeline/lists.ts";
import { walk } from "../pipeline/node.ts";
import { blame, isRecoverable } from "../pipeline/semantics.ts";
import { childOf, listsAround, type Site, type SiteOf } from "../pipeline/site.ts";
import { undoStepsIn } from "../pipeline/undoing.ts";
import type { Json } from "../store/encoding.ts";
import type { ListEntry, ToleratedEntry } from "../store/entries.ts";
import { fromFailure } from "../store/failure.ts";
import { type StoredStep, storedName } from "../store/layout.ts";
import { LazyValue } from "../store/lazy-value.ts";
import { ListResults } from "../store/list-results.ts";
import { TRANSFERS } from "../store/run-store.ts";
import type { StoredItem } from "../store/stored-run.ts";
import { attempt, gatherVotes, noteAhead, objectTo } from "./call-rehearsal.ts";
import { type Identified, identify, identifyIn, knownItems } from "./identify.ts";
import { checkLeftovers } from "./leftovers.ts";
import { type Flow, firstObstacle, type ItemVisit, type Obstacle, type RehearsalPass, visitTo } from "./pass.ts";
import { PROBLEMS } from "./problems.ts";
import { rehearse } from "./rehearsal.ts";
import { repair } from "./repair.ts";
import { downstreamOf } from "./reruns.ts";
import { checkDropped } from "./saga-rehearsal.ts";

type ListSite = SiteOf<"each">;

async function forEach<Item>(items: AsyncIterable<Item>, fn: (item: Item) => Promise<unknown>): Promise<void> {
  const work = async (): Promise<void> => {
    for await (const item of items) await fn(item);
  };
  await Promise.all(Array.from({ length: TRANSFERS }, work));
}

/** The ids of the steps that undo or release in a list. What they have finished is no work of an item's. */
export function undoIdsIn(list: Site, idOf: (site: Site) => string): Set<string> {
  return new Set(undoStepsIn(list).flatMap((undo) => walk(undo).map(idOf)));
}

/** A stage that has finished for an item which is gone, and which a new item might be. */
export async function changedWork(
  item: StoredItem,
  list: string,
  { maybeChanged }: Identified,
  except: ReadonlySet<string>,
): Promise<StoredStep | undefined> {
  if (!maybeChanged.has(item.path.at(-1) as string)) return undefined;
  return item.findFinished(({ id, gone }) => !gone && !except.has(id), list);
}

class ListRehearsal {
  readonly #pass: RehearsalPass;
  readonly #site: ListSite;
  readonly #id: string;
  readonly #visit: ItemVisit;
  readonly #obstacle: Obstacle | undefined;
  readonly #results: ListResults;
  #found: Obstacle | undefined;

  constructor(pass: RehearsalPass, site: ListSite, visit: ItemVisit, obstacle: Obstacle | undefined) {
    this.#pass = pass;
    this.#site = site;
    this.#id = pass.idOf(site);
    this.#visit = visit;
    this.#obstacle = obstacle;
    this.#results = new ListResults(pass.store, site);
  }

  /** With no list to go by, any stored item may be in it. */
  async unknownItems(): Promise<void> {
    const { item: holder } = this.#visit;
    noteAhead(this.#pass, this.#site, { obstacle: this.#obstacle }, this.#visit);
    let count = 0;
    await forEach(holder.items(this.#id), (item) => {
      this.#checkOrder(item);
      return this.#body(item, count++, { obstacle: this.#obstacle });
    });
    // Items that had not begun have no entries. A list that had not begun counts as one such item.
    const length = (holder.entries[this.#id] as ListEntry | undefined)?.length || 1;
    while (count < length) await this.#body(holder.child(this.#id, "", {}), count++, { obstacle: this.#obstacle });
  }

  async knownItems(identified: Identified): Promise<Flow> {
    const { items } = identified;
    const { item: holder, indices } = this.#visit;
    if (identified.mayHaveMoved && (await this.#hasUnfinishedItems()))
      this.#pass.findings.object(PROBLEMS.unknownItems(this.#site), { item: holder, id: this.#id, site: this.#site });
    const left = new Map(items.map(([id], index) => [id, index]));
    await forEach(holder.items(this.#id), async (item) => {
      const index = left.get(item.path.at(-1) as string);
      left.delete(item.path.at(-1) as string);
      if (index === undefined) await this.#dropped(item, identified);
      else await this.#item(item, index, items[index]?.[1] as Json);
    });
    for (const [id, index] of left) await this.#item(holder.child(this.#id, id, {}), index, items[index]?.[1] as Json);
    const last = this.#results.lastError;
    if (last && this.#results.failures > failuresAllowed(this.#site, items.length)) {
      const error = blame(this.#site, tooManyFailures(this.#site, items.length, last), indices);
      this.#found = { reason: "failing", cause: this.#site, error };
    }
    const obstacle = this.#obstacle ?? this.#found;
    return this.#results.count < items.length || this.#found?.error
      ? { obstacle }
      : { value: this.#results.value(), obstacle };
  }

  /** Whether the list had an item for which no stage has finished, and whose idempotency keys still hold. */
  async #hasUnfinishedItems(): Promise<boolean> {
    const { item: holder } = this.#visit;
    let left = holder.counting<ListEntry>(this.#id)?.length ?? 0;
    for await (const item of holder.items(this.#id)) if (await item.findFinished(() => true, this.#id)) left--;
    return left > 0;
  }

  async #dropped(item: StoredItem, identified: Identified): Promise<void> {
    const { findings, matched, idOf } = this.#pass;
    // Running one stage again does not cover the branches beside it.
    const covered = undoIdsIn(this.#site, idOf);
    for (;;) {
      const step = await changedWork(item, this.#id, identified, covered);
      if (!step) break;
      const site = matched.get(step.id);
      findings.object(PROBLEMS.items(this.#site, storedName(step)), { item, id: this.#id, site: this.#site });
      for (const id of site ? downstreamOf(site).map(idOf) : [step.id]) covered.add(id);
    }
    // The items may only seem dropped, because a new list around theirs has been taken for it.
    for (const use of walk<Site>(this.#site).filter(isNamed)) {
      if (matched.has(idOf(use)) || listsAround(use).at(-1) === this.#site) continue;
      const step = await item.findFinished((stored) => storedName(stored) === use.name, this.#id);
      if (step) findings.object(PROBLEMS.moved(use), { item, id: step.id }, use);
    }
    await checkDropped(this.#pass, this.#site, item, this.#visit);
    await checkLeftovers(this.#pass, this.#id, visitTo(item));
  }

  async #body(item: StoredItem, index: number, flow: Flow, handled = this.#visit.handled): Promise<Flow> {
    const visit = visitTo(item, [...this.#visit.indices, index], handled, this.#visit);
    const result = await rehearse(this.#pass, childOf(this.#site), flow, visit);
    await checkLeftovers(this.#pass, this.#id, visit);
    if (visit.toRun.size > 0) this.#visit.toRun.add(this.#site);
    return result;
  }

  /** The failure that the list has gone on without. */
  #failureOf(item: StoredItem): ToleratedEntry | undefined {
    const entry = this.#site.tolerate && item.counting<ToleratedEntry>(this.#id);
    const endedIn = this.#visit.item.counting<ListEntry>(this.#id)?.endedIn ?? "";
    return entry && (entry.term <= endedIn || this.#visit.handled) ? entry : undefined;
  }

  /** Such a failure is as final as finished work, and behind unfinished work nothing shows whether it would recur. */
  #checkOrder(item: StoredItem): void {
    if (this.#obstacle?.reason === "unfinished" && this.#failureOf(item))
      objectTo(this.#pass, this.#obstacle, this.#site, item);
  }

  /** That failure, if it stands. */
  async #tolerated(item: StoredItem, value: LazyValue): Promise<ToleratedEntry | undefined> {
    const entry = this.#failureOf(item);
    if (!entry || entry.input !== (await value.digest())) return undefined;
    return this.#pass.repairs && repair(this.#pass, this.#site, this.#visit.item, item) ? undefined : entry;
  }

  async #item(item: StoredItem, index: number, content: Json): Promise<void> {
    const { store, findings } = this.#pass;
    const value = LazyValue.ofRef(store, { value: content });
    const tolerated = await this.#tolerated(item, value);
    const result = await this.#body(item, index, { value, obstacle: this.#obstacle }, tolerated ? true : undefined);
    const error = this.#obstacle ? undefined : result.obstacle?.error;
    if (tolerated) this.#checkOrder(item);
    if (tolerated && !error && !this.#obstacle)
      findings.object(PROBLEMS.handled(this.#site), { item, id: this.#id, site: this.#site });
    if (tolerated) return this.#results.fail(index, content, fromFailure(tolerated.failure));
    if (this.#site.tolerate && isRecoverable(error)) return this.#results.fail(index, content, error);
    this.#found = firstObstacle(this.#found, result.obstacle);
    if (result.value) this.#results.succeed(index, await result.value.text());
  }
}

/** Notes which stored lists have had some of the items that a list has now. */
async function voteByItems(pass: RehearsalPass, site: ListSite, value: LazyValue, { item }: ItemVisit): Promise<void> {
  for (const id of pass.rivalsOf(site)) {
    const known = await knownItems(item, site, (step) => (step === site ? id : pass.idOf(step)));
    if (known.length === 0) continue;
    const { items, dropped } = await identify(pass.store, site, value, known);
    const shared = known.length - dropped.length;
    if (shared > 0) pass.findings.vote(site, id, shared / (items.length + dropped.length));
  }
}

/** What would come of a list. */
export async function rehearseList(pass: RehearsalPass, site: ListSite, flow: Flow, visit: ItemVisit): Promise<Flow> {
  visit.lists.add(pass.idOf(site));
  let identified: Identified | undefined;
  const { obstacle } = await attempt(site, flow, visit, async (value) => {
    await gatherVotes(pass, site, value, visit);
    await voteByItems(pass, site, value, visit);
    identified = await identifyIn(visit.item, site, value, pass.idOf);
    return flow;
  });
  const list = new ListRehearsal(pass, site, visit, obstacle);
  if (!identified) return list.unknownItems().then(() => ({ obstacle }));
  return attempt(site, flow, visit, () => list.knownItems(identified as Identified));
}
