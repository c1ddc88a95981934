import { hash } from "node:crypto";
import { entryKey, type ItemPath } from "./entries.ts";
import type { JobStorage } from "./run-store.ts";

/** The idempotency key of one step and item. `salts` are those of the rounds around it. Stored runs depend on every part of it. */
export function idempotencyKeyOf(
  { tableName, job }: JobStorage,
  runId: string,
  generation: number,
  step: string,
  path: ItemPath,
  salts: readonly string[] = [],
): string {
  // The table keeps staging and production apart when both call the same service.
  const identity = [tableName, job, runId, entryKey(step, path), generation];
  return hash("sha256", JSON.stringify([...identity, ...salts]), "hex").slice(0, 32);
}

/** What an attempt of a saga, counting from 0, adds to the keys of its steps. */
export function sagaSalt(saga: string, attempt: number): string | undefined {
  return attempt > 0 ? `${saga} ${attempt}` : undefined;
}
