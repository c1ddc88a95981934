// A list's items with their ids. Lanes take their work from here, and a resume finds out here which item was which.
import { pool } from "../pipeline/eventually.ts";
import type { Ref } from "./blobs.ts";
import type { Json } from "./encoding.ts";
import type { ListEntry } from "./entries.ts";
import { type RunStore, TRANSFERS } from "./run-store.ts";

/** An item that a run has met. Of one that only format 1 has met, at most the digest is known. */
export type KnownItem = readonly [id: string, content: Json] | readonly [id: string, content: null, digest: string];

/** Some consecutive items: the index of the first, and a reference to them. */
export type Chunk = readonly [start: number, items: Ref];

/** The items of a list. */
export interface Manifest {
  readonly chunks: readonly Chunk[];
  /** Those that it had in earlier executions and no longer has. */
  readonly dropped?: Ref;
}

// Small enough that a lane which claims a few items does not load many more.
const CHUNK = { items: 500, bytes: 128 * 1024 };
const INLINE_BYTES = 4 * 1024;

/** Stores a list's items. */
export async function saveManifest(
  store: RunStore,
  items: readonly KnownItem[],
  dropped: readonly KnownItem[],
): Promise<Manifest> {
  const starts: number[] = [];
  let bytes = 0;
  for (const [index, item] of items.entries()) {
    const size = JSON.stringify(item).length;
    bytes += size;
    if (index > 0 && index - (starts.at(-1) as number) < CHUNK.items && bytes <= CHUNK.bytes) continue;
    starts.push(index);
    bytes = size;
  }
  const chunks = await pool(starts.length, TRANSFERS, async (at) => [
    starts[at],
    await store.save(items.slice(starts[at], starts[at + 1]), starts.length === 1 ? INLINE_BYTES : 0),
  ]);
  return { chunks: chunks as Chunk[], dropped: dropped.length > 0 ? await store.save(dropped, 0) : undefined };
}

/** A manifest as a list's entry refers to it. */
export function manifestRef(store: RunStore, manifest: Manifest): Promise<Ref> {
  return store.save(manifest, 2 * INLINE_BYTES);
}

/** The items in some chunks. */
export async function loadItems(store: RunStore, chunks: readonly Chunk[]): Promise<KnownItem[]> {
  const parts = await pool(chunks.length, TRANSFERS, (at) => store.load((chunks[at] as Chunk)[1]));
  return (parts as KnownItem[][]).flat();
}

/** The ids of a stored list's items, in order. Format 1 knew an item by its index. */
export async function loadIds(store: RunStore, { manifest, length }: ListEntry): Promise<string[]> {
  if (!manifest) return Array.from({ length }, (_, index) => String(index));
  return (await loadItems(store, (await store.load<Manifest>(manifest)).chunks)).map(([id]) => id);
}

/** The ids of the items that a stored list had in earlier executions and no longer has. */
export async function loadDroppedIds(store: RunStore, { manifest }: ListEntry): Promise<string[]> {
  const dropped = manifest && (await store.load<Manifest>(manifest)).dropped;
  return dropped ? (await store.load<KnownItem[]>(dropped)).map(([id]) => id) : [];
}

/** The position of the chunk that holds an item. */
export function chunkAt(chunks: readonly Chunk[], index: number): number {
  let [low, high] = [0, chunks.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if ((chunks[middle] as Chunk)[0] <= index) low = middle;
    else high = middle - 1;
  }
  return low;
}
