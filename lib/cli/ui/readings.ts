import { getContext } from "hono/context-storage";
import { LRUCache } from "lru-cache";
import type { Connection } from "../../client/index.ts";
import type { RunRecord } from "../../store/runs.ts";

// A few pages of the grid.
const MOST_RUNS = 100;
const KEPT_MS = { shortest: 300, longest: 10 * 60_000 };

/**
 * Makes a `remember` that keeps what has been read of a run: for the parts of one request while the run goes on, and once
 * it has ended, for a tenth of the time since. A call can outlive its run and store a result, but seldom by long.
 */
export function keptReadings(): NonNullable<Connection["remember"]> {
  const ofEnded = new LRUCache<string, Promise<unknown>>({ max: MOST_RUNS, ttl: KEPT_MS.longest, ttlAutopurge: true });
  const ofRequests = new WeakMap<object, Map<string, Promise<unknown>>>();
  return <Read>({ runId, owner, revision, ending }: RunRecord, read: () => Promise<Read>): Promise<Read> => {
    const key = JSON.stringify([runId, owner.arn, revision]);
    const ofRequest = ofRequests.get(getContext()) ?? new Map();
    const found = ofRequest.get(key) ?? ofEnded.get(key);
    if (found) return found;
    const reading = read();
    ofRequests.set(getContext(), ofRequest.set(key, reading));
    const ttl = ending ? Math.round(Math.min((Date.now() - ending.endedAt) / 10, KEPT_MS.longest)) : 0;
    if (ttl < KEPT_MS.shortest) return reading;
    ofEnded.set(key, reading);
    // Its time counts from when it is there.
    reading.then(
      () => ofEnded.delete(key) && ofEnded.set(key, reading, { ttl }),
      () => ofEnded.delete(key),
    );
    return reading;
  };
}
