// The items that a lane has started and not finished, as one invocation finds them.
import type { SiteOf } from "../../lib/pipeline/site.ts";
import {
  type ItemChange,
  Journal,
  NO_ERRAND,
  type StoredPage,
  type Writer,
  withoutRemoved,
} from "../../lib/store/journal.ts";
import type { Position } from "../shared/position.ts";
import { idOf, type Session } from "../shared/session.ts";
import type { SavedItem, Tally } from "./carry.ts";
import { Item } from "./item.ts";
import { Pages } from "./pages.ts";
import { Summaries } from "./summaries.ts";

/** A lane's items, and the pages that their changes go to. */
export class Hand {
  readonly items = new Set<Item>();
  readonly pages: Pages;
  /** The pages that this turn has already, from its errands and from invocations that were cut off. */
  readonly found: readonly StoredPage[];
  /** What those pages say about items that are not in the hand yet, by id. */
  readonly unplaced = new Map<string, ItemChange[1]>();
  readonly #session: Session;
  readonly #list: Position;
  readonly #journal: Journal;
  readonly #writer: Writer;

  private constructor(
    session: Session,
    list: Position,
    journal: Journal,
    writer: Writer,
    found: readonly StoredPage[],
  ) {
    this.#session = session;
    this.#list = list;
    this.#journal = journal;
    this.#writer = writer;
    this.found = found;
    const own = found.filter((page) => page.writer.errand === writer.errand);
    this.pages = new Pages(journal, writer, own.length, session);
    const lastPages = new Map(found.map((page) => [page.writer.errand, page]));
    if ([...lastPages.values()].some(({ until }) => until)) this.pages.reopen();
  }

  /** Takes up a lane's items. `wanted` picks the pages of this turn to go on from; without it, none are read. */
  static async open(
    session: Session,
    site: SiteOf<"each">,
    list: Position,
    writer: Writer,
    saved: readonly SavedItem[],
    wanted?: (page: StoredPage) => boolean,
  ): Promise<Hand> {
    const journal = new Journal(session.store, idOf(session, site), list.path);
    const found: StoredPage[] = [];
    for await (const page of wanted ? journal.turn(writer) : []) if (wanted?.(page)) found.push(page);
    const hand = new Hand(session, list, journal, writer, found);
    const moved = new Set<string>();
    for (const { writer: author, changes } of found) {
      for (const [id, entries] of changes) {
        hand.unplaced.set(id, { ...hand.unplaced.get(id), ...entries });
        if (author.errand === NO_ERRAND) moved.add(id);
      }
    }
    // The notes of an item that has moved on since are out of date. Its entries alone bring it to where it is.
    for (const item of saved) hand.add(moved.has(item.id) ? { ...item, notes: {}, replay: true } : item);
    return hand;
  }

  /** Has the pages from now on briefed and summed up. `isRepeated` means that the lane may have ended before. */
  async summarize(listTag: string, tally: Tally | undefined, isRepeated: boolean): Promise<void> {
    if (isRepeated) await this.#journal.reopen(this.#writer);
    this.pages.summaries = new Summaries(this.#journal, this.#writer, listTag, tally);
  }

  /** Takes out an item that has finished. */
  remove(item: Item): void {
    this.items.delete(item);
    this.pages.summaries?.settle(item);
  }

  /** Says that the lane writes no more pages. */
  async end(): Promise<void> {
    await this.pages.summaries?.end(this.items);
  }

  add(saved: SavedItem): Item {
    const changes = this.unplaced.get(saved.id);
    this.unplaced.delete(saved.id);
    const current = changes
      ? { ...saved, entries: withoutRemoved({ ...saved.entries, ...changes }), adopted: true }
      : saved;
    const item = new Item(this.#session, this.#list, current, (changed, step, entry) =>
      this.pages.change(changed, step, entry),
    );
    this.items.add(item);
    return item;
  }
}
