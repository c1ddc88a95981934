// Gathers what one invocation of a lane changes, and writes it in pages. Whatever changes during a write shares the next.

import { setImmediate } from "node:timers/promises";
import { briefOf } from "../../lib/store/brief.ts";
import type { Entry } from "../../lib/store/entries.ts";
import type { ItemChange, Journal, Span, Writer } from "../../lib/store/journal.ts";
import type { Host } from "../shared/session.ts";
import type { Item } from "./item.ts";
import type { Summaries } from "./summaries.ts";

/** Half of the 100 ms that finished items may be at risk; the write takes some of the rest. */
export const FLUSH_AFTER_MS = 50;

/** The pages of one invocation. */
export class Pages {
  /** Whether every call from now on is on a page before it starts. */
  exact = true;
  /** Set in a long list, whose pages also have briefs. */
  summaries: Summaries | undefined;
  readonly #journal: Journal;
  readonly #writer: Writer;
  readonly #hostId: string | undefined;
  /** When the invocation is over at the latest. */
  readonly until: number;
  #changes = new Map<Item, Record<string, Entry | null>>();
  #claimed: Span[] = [];
  #number: number;
  /** What the latest page says; undefined if there is none, or it says that its invocation has ended. */
  #open: { readonly exact: boolean } | undefined;
  #hasSaidInexact = false;
  #ended = false;
  #latest: Promise<void> = Promise.resolve();
  #next: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** `number` is that of the first page. */
  constructor(journal: Journal, writer: Writer, number: number, { remainingMs, hostId }: Host) {
    this.#journal = journal;
    this.#writer = writer;
    this.#number = number;
    this.until = Date.now() + remainingMs();
    this.#hostId = hostId;
  }

  /** How many pages the invocation has, those of earlier tries included. */
  get count(): number {
    return this.#number;
  }

  /** Whether a call must wait for a page: to be on it, or for it to say that calls no longer are. */
  get mustAnnounce(): boolean {
    return this.exact || !this.#hasSaidInexact;
  }

  /** Notes a change to an item's entries, or with no step just that the item's entries are to be written whole. */
  change(item: Item, step?: string, entry: Entry | null = null): void {
    const changes = this.#changes.get(item) ?? {};
    if (step !== undefined) changes[step] = entry;
    this.#changes.set(item, changes);
    // A failed write is remembered, and the next flush reports it.
    this.#timer ??= setTimeout(() => this.flush().catch(() => {}), FLUSH_AFTER_MS);
  }

  claim(spans: readonly Span[]): void {
    this.#claimed.push(...spans);
  }

  /** Takes over from an invocation that left a page open, so that `end` says that it is over. */
  reopen(): void {
    this.#open = { exact: this.exact };
  }

  /** Stores every change so far. Once a write has failed, so does each later one. */
  flush(): Promise<void> {
    this.#next ??= this.#latest.then(async () => {
      // Items that finish or start together get onto one page.
      await setImmediate();
      this.#next = undefined;
      await this.#write();
    });
    this.#latest = this.#next;
    return this.#latest;
  }

  /** Stores what is left, and that no call of this invocation is running any more. */
  async end(): Promise<void> {
    await this.#latest;
    this.#ended = true;
    await this.flush();
  }

  /** Stops the timer, for an invocation that fails. */
  abandon(): void {
    clearTimeout(this.#timer);
  }

  async #write(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const { exact } = this;
    // A turn that only claims items says so too, or a repeat of it would pass them by.
    const isDue = this.#open !== undefined || this.#claimed.length > 0;
    const hasNews = this.#ended ? isDue : this.#open !== undefined && this.#open.exact !== exact;
    if (this.#changes.size === 0 && !hasNews) return;
    const changes = [...this.#changes].map(([item, changed]): ItemChange => {
      if (item.adopted) return [item.id, changed];
      item.adopted = true;
      return [item.id, { ...item.entries }, true];
    });
    const { summaries } = this;
    const brief = summaries && briefOf(summaries.listTag, [...this.#changes.keys()]);
    summaries?.note(1, this.#changes.keys());
    const summarize = this.#ended ? undefined : summaries?.takeIfDue(this.#number + 1);
    const claimed = this.#claimed.length > 0 ? this.#claimed : undefined;
    [this.#changes, this.#claimed] = [new Map(), []];
    this.#open = this.#ended ? undefined : { exact };
    this.#hasSaidInexact &&= !exact;
    const until = this.#ended ? undefined : this.until;
    await this.#journal.append(
      {
        writer: this.#writer,
        number: this.#number++,
        until,
        hostId: this.#hostId,
        changes,
        claimed,
        exact,
      },
      brief,
    );
    this.#hasSaidInexact = !exact;
    await summarize?.();
  }
}
