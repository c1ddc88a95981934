// Sums up a lane's pages, a few hundred at a time, so that a long list is as quick to skim however it was paged.
import { type Brief, type BriefableItem, BriefDraft, isPlainItem } from "../../lib/store/brief.ts";
import { type Bound, boundAfter, endOfLane, type Journal, startOfLane, type Writer } from "../../lib/store/journal.ts";
import type { Tally } from "./carry.ts";
import { joined } from "./spans.ts";

// A reader goes through this many pages to find one item, and for each lane that is still at work.
const PAGES_A_SUMMARY = 256;
// Items that are not plain are repeated whole. Past the second number they are left to the pages, to bound memory.
const OTHERS = { enough: 100, most: 500 };
const CARRIED_BYTES = 4 * 1024;

/** The summaries of one turn of a lane. An item is summed up when it leaves the hand, and only mentioned until then. */
export class Summaries {
  /** The `list` of the briefs. */
  readonly listTag: string;
  readonly #journal: Journal;
  readonly #writer: Writer;
  #draft: BriefDraft;
  #from: Bound;
  #pages: number;

  /** `tally` is what the turn before has left. */
  constructor(journal: Journal, writer: Writer, listTag: string, tally: Tally | undefined) {
    this.listTag = listTag;
    this.#journal = journal;
    this.#writer = writer;
    this.#draft = new BriefDraft(tally?.brief ?? { list: listTag, indices: [] });
    this.#from = tally?.from ?? (writer.turn === 0 ? startOfLane(writer) : boundAfter(writer, 0));
    this.#pages = tally?.pages ?? 0;
  }

  /** Notes some pages, and the items that they change. */
  note(pages: number, items: Iterable<BriefableItem>): void {
    this.#pages += pages;
    for (const { index } of items) this.#draft.mention(index);
  }

  /** Notes how an item stands that the lane will change no more. */
  settle(item: BriefableItem): void {
    if (this.#draft.others.length < OTHERS.most || isPlainItem(item)) this.#draft.add(item);
    else this.#draft.mention(item.index);
  }

  /** If a summary is due, takes it now, and gives the write that is to follow the invocation's first `count` pages. */
  takeIfDue(count: number): (() => Promise<void>) | undefined {
    const isDue = this.#pages >= PAGES_A_SUMMARY || this.#draft.others.length >= OTHERS.enough;
    return isDue ? this.#take(boundAfter(this.#writer, count)) : undefined;
  }

  /** What the next turn goes on from, after this one's `count` pages. */
  async handOn(count: number): Promise<Tally> {
    const { others, ...brief } = this.#brief();
    // Entries are large, and may hold an error's fields, which stay out of the history.
    if (others.length === 0 && this.#pages < PAGES_A_SUMMARY && JSON.stringify(brief).length <= CARRIED_BYTES)
      return { from: this.#from, pages: this.#pages, brief };
    await this.#take(boundAfter(this.#writer, count))();
    return { from: this.#from, pages: 0 };
  }

  /** Sums up the rest of a lane that has ended, with these items unfinished. */
  end(hand: Iterable<BriefableItem>): Promise<void> {
    for (const item of hand) this.settle(item);
    return this.#take(endOfLane(this.#writer))();
  }

  #take(to: Bound): () => Promise<void> {
    const [from, brief] = [this.#from, this.#brief()];
    [this.#from, this.#pages, this.#draft] = [to, 0, new BriefDraft({ list: this.listTag, indices: [] })];
    return () => this.#journal.summarize(this.#writer, from, to, brief);
  }

  #brief(): Required<Brief> {
    const { indices, plain, uncalled, ...rest } = this.#draft.brief;
    return {
      ...rest,
      indices: joined(indices),
      plain: plain.map((calls) => ({ ...calls, items: joined(calls.items) })),
      uncalled: joined(uncalled),
    };
  }
}
