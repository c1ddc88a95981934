// Finds what earlier lanes stored about a list's items, and sorts it by chunk for the lanes that will take them.

import type { SiteOf } from "../../lib/pipeline/site.ts";
import type { Identified } from "../../lib/resume/identify.ts";
import { changedWork, undoIdsIn } from "../../lib/resume/list-rehearsal.ts";
import { PROBLEMS, resumeRefused } from "../../lib/resume/problems.ts";
import { amendmentOf } from "../../lib/store/amendments.ts";
import type { Ref } from "../../lib/store/blobs.ts";
import type { Entries, Entry } from "../../lib/store/entries.ts";
import { storedName, UNKNOWN_CONFIG } from "../../lib/store/layout.ts";
import { type Chunk, chunkAt } from "../../lib/store/manifest.ts";
import type { StoredItem } from "../../lib/store/stored-run.ts";
import { idOf, type Session } from "../shared/session.ts";
import type { Work } from "./carry.ts";

const BUFFERED_BYTES = 32 * 1024 * 1024;
const INLINE_BYTES = 2 * 1024;

/** Of a step whose entries are in the table, a lane keeps only a lease. Its call was cut short, and still has to be counted. */
function endedLease(step: string, entry: Entry): [string, Entry][] {
  return entry.kind === "call" && entry.lease ? [[step, { ...entry, lease: { ...entry.lease, until: 0 } }]] : [];
}

/** `holder` has the list's entry, and `ids` are those of its items. With `identified`, changed items are refused. */
export async function earlierEntries(
  session: Session,
  site: SiteOf<"each">,
  holder: StoredItem,
  chunks: readonly Chunk[],
  ids: readonly string[],
  identified?: Identified,
): Promise<Work["earlier"]> {
  const { store, amendments, run } = session;
  const list = idOf(session, site);
  const mayChange = !identified?.maybeChanged.size || amendmentOf(amendments, list, holder.path).kept === run.execution;
  const left = new Map(ids.map((id, index) => [id, index]));
  const undoIds = undoIdsIn(site, (step) => idOf(session, step));
  const inTable = new Set(
    holder.run
      .membersOf(list)
      .filter((step) => holder.run.isInTable(step) && step.config !== UNKNOWN_CONFIG)
      .map(({ id }) => id),
  );
  const earlier: Record<number, Ref[]> = {};
  const buffers = new Map<number, string[]>();
  let bytes = 0;

  async function save(at: number): Promise<void> {
    const text = `[${buffers.get(at)?.join()}]`;
    buffers.delete(at);
    bytes -= text.length;
    earlier[at] = [...(earlier[at] ?? []), await store.blobs.saveText(text, chunks.length === 1 ? INLINE_BYTES : 0)];
  }

  for await (const item of holder.items(list)) {
    const id = item.path.at(-1) as string;
    const index = left.get(id);
    const changed =
      index === undefined && !mayChange && (await changedWork(item, list, identified as Identified, undoIds));
    if (changed) throw resumeRefused(PROBLEMS.items(site, storedName(changed)));
    if (index === undefined) continue;
    const at = chunkAt(chunks, index);
    const entries: Entries = Object.fromEntries(
      Object.entries(item.entries).flatMap(([step, entry]) =>
        inTable.has(step) ? endedLease(step, entry) : [[step, entry]],
      ),
    );
    const text = JSON.stringify([id, entries]);
    const buffer = buffers.get(at) ?? [];
    buffers.set(at, buffer);
    buffer.push(text);
    bytes += text.length + 1;
    if (buffer.length === (chunks[at + 1]?.[0] ?? ids.length) - (chunks[at] as Chunk)[0]) await save(at);
    if (bytes > BUFFERED_BYTES) for (const full of [...buffers.keys()]) await save(full);
    left.delete(id);
    // Older lanes have nothing to add, and a list that is polled has many.
    if (left.size === 0 && mayChange) break;
  }
  for (const rest of [...buffers.keys()]) await save(rest);
  return earlier;
}
