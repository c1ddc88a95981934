import { ancestors, type Site } from "../../lib/pipeline/site.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import type { Session } from "../shared/session.ts";
import type { Note } from "./carry.ts";

/** Notes as they are saved, by site id. */
export type SavedNotes = Readonly<Record<number, Note<Ref>>>;

/** What an item, or a relay, remembers about the steps that it is in the middle of. */
export class Notebook {
  readonly notes = new Map<number, Note<LazyValue>>();
  session: Session;

  constructor(session: Session, saved: SavedNotes = {}) {
    this.session = session;
    const lazy = (ref?: Ref): LazyValue | undefined => ref && LazyValue.ofRef(session.store, ref);
    for (const [site, note] of Object.entries(saved)) {
      this.notes.set(Number(site), { ...note, value: lazy(note.value), input: lazy(note.input) });
    }
  }

  async saveNotes(): Promise<SavedNotes> {
    const { inlineBytes } = this.session.plan;
    const notes: Record<number, Note<Ref>> = {};
    for (const [site, { value, input, ...note }] of this.notes) {
      notes[site] = { ...note, value: await value?.ref(inlineBytes), input: await input?.ref(inlineBytes) };
    }
    return notes;
  }

  note(site: Site): Note<LazyValue> {
    const note = this.notes.get(site.id) ?? {};
    this.notes.set(site.id, note);
    return note;
  }

  /** Drops the notes about the steps inside a site. */
  forgetInside(site: Site): void {
    for (const id of site.children.length > 0 ? this.notes.keys() : []) {
      if (ancestors(this.session.plan.sites[id] as Site).includes(site)) this.notes.delete(id);
    }
  }
}
