import { LRUCache } from "lru-cache";
import type { Connection } from "../../client/index.ts";
import type { RunRecord } from "../../store/runs.ts";

// A few pages of the grid.
const MOST_RUNS = 100;
const KEPT_MS = { shortest: 300, longest: 10 * 60_000 };

/**
 * Makes a `remember` that keeps what has been read of a run: for the parts of one view while the run goes on, and once
 * it has ended, for a tenth of the time since. A call can outlive its run and store a result, but seldom by long.
 */
export function keptReadings(): NonNullable<Connection["remember"]> {
  const kept = new LRUCache<string, Promise<unknown>>({ max: MOST_RUNS, ttl: KEPT_MS.longest, ttlAutopurge: true });
  return <Read>({ runId, owner, revision, ending }: RunRecord, read: () => Promise<Read>): Promise<Read> => {
    const key = JSON.stringify([runId, owner.arn, revision]);
    const found = kept.get(key) as Promise<Read> | undefined;
    if (found) return found;
    const endedMs = ending ? Date.now() - ending.endedAt : 0;
    const ttl = Math.round(Math.min(Math.max(endedMs / 10, KEPT_MS.shortest), KEPT_MS.longest));
    const reading = read();
    kept.set(key, reading);
    // Its time counts from when it is there.
    reading.then(
      () => kept.delete(key) && kept.set(key, reading, { ttl }),
      () => kept.delete(key),
    );
    return reading;
  };
}
