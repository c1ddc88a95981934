// What limits keep in the table, as far as more than their Lambdas need to know.
import type { ItemPath } from "./entries.ts";
import type { Fields, Key, Table } from "./table.ts";

/** The start of the partition keys of a limit. No job's name is empty, so these belong to no job. */
export function limitPrefix(name: string): string {
  return `#limit#${name}#`;
}

/** What a stage of a run, or one lane's calls of it, remembers about waiting for limits. */
export interface WaitNote {
  /** The term that wrote it. It means nothing to any other. */
  readonly term: string;
  readonly stage: string;
  /** The use of the stage, in one item or round. It is the same for all the lanes of a list. */
  readonly use: string;
  /** The limit that it is waiting for, and when it has looked again at the latest. */
  readonly waiting?: { readonly limit: string; readonly until: number };
  /** Set while it waits outside a Lambda. */
  readonly away?: {
    /** Since when it has had no place, when it left, and the time before which there is none. */
    readonly since: number;
    readonly leftAt: number;
    readonly freeAt?: number;
    /** How often it has come for a place in vain. */
    readonly misses: number;
    /** It sleeps until it is woken. */
    readonly inLine?: true;
  };
  /** How often it has left in this term, and when it first did. */
  readonly absences?: { readonly count: number; readonly since: number };
  /** For each `withRetry` or `poll` around it that keeps time, by site id: how long it has waited since a time. */
  readonly waited?: Readonly<Record<number, readonly [since: number, ms: number]>>;
}

/** The start of the sort keys of the notes within an item, or of all of a run's. */
export function waitNotePrefix(path: ItemPath = []): string {
  return `!limit|${path.map((id) => `${id}.`).join("")}`;
}

/** One note. */
export async function readWaitNote(table: Table, { pk, sk }: Key): Promise<WaitNote | undefined> {
  const item = await table.get({ pk, sk });
  return item && JSON.parse(item.note as string);
}

/** Stores a note, unless a later term has. */
export function writeWaitNote(table: Table, item: Key & Fields, note: WaitNote): Promise<boolean> {
  const { term } = note;
  return table.put({ ...item, term, note: JSON.stringify(note) }, [
    "attribute_not_exists(#term) OR #term <= :term",
    { ":term": term },
  ]);
}

/** The notes within an item of the run that has this partition. */
export async function* waitNotes(table: Table, partition: string, path?: ItemPath): AsyncGenerator<WaitNote> {
  for await (const { note } of table.query(partition, waitNotePrefix(path))) yield JSON.parse(note as string);
}
