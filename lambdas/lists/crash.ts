// Works out whose crash it was when a lane's Lambda dies: that of the one call that was running, or nobody's.
import { FatalError } from "../../lib/pipeline/errors.ts";
import type { Site } from "../../lib/pipeline/site.ts";
import type { Lease } from "../../lib/store/entries.ts";
import type { ReportedError } from "../../lib/store/failure.ts";
import type { StoredPage } from "../../lib/store/journal.ts";
import type { Carry } from "./carry.ts";

/** A crash, and the call that is to fail with it. With no item, that is the first call that waits for the stage. */
export interface Charge {
  readonly crash: ReportedError;
  readonly stage: string | undefined;
  readonly item?: string;
  readonly step?: string;
}

const MOST_CRASHES = 10;
// A try may land in another used Lambda, and a long list has many.
const MOST_DOUBTS = 3;

const isOutOfMemory = ({ Error: name, Cause }: ReportedError): boolean =>
  /OutOfMemory|signal: killed/.test(`${name} ${Cause}`);

/** Says whom to charge with a crash, if anyone, and otherwise changes the lane so that the next one will tell. */
export function judgeCrash(
  list: Site,
  carry: Carry,
  atOnce: number,
  { crash, stage }: Charge,
  pages: readonly StoredPage[],
): Charge | undefined {
  const last = pages.at(-1);
  // The Lambda had stored everything. It ended itself, to be rid of a call that had run away.
  if (last && !last.until) return undefined;
  const open = new Map<string, Charge & { readonly lease: Lease }>();
  let hasOutcomes = false;
  for (const [item, entries, whole] of pages.flatMap(({ changes }) => changes)) {
    for (const [step, entry] of Object.entries(entries)) {
      const lease = entry?.kind === "call" ? entry.lease : undefined;
      // A lease with another end was left by an earlier invocation.
      if (lease && lease.until === last?.until) open.set(`${item} ${step}`, { crash, stage, item, step, lease });
      else hasOutcomes = open.delete(`${item} ${step}`) || !whole || hasOutcomes;
    }
  }
  carry.crashes = hasOutcomes ? 1 : carry.crashes + 1;
  if (carry.crashes > MOST_CRASHES) {
    const cause = crash.Cause || crash.Error;
    throw new FatalError("ListFailed", `A Lambda of ${list.label} keeps dying outside its stage's calls: ${cause}`);
  }
  // One that twice announced no call could not even load.
  if (!last) return carry.crashes > 1 ? { crash, stage } : undefined;
  const suspects = [...open.values()];
  const mayBeLeftovers =
    isOutOfMemory(crash) && (hasOutcomes || (suspects[0]?.lease.used && carry.crashes <= MOST_DOUBTS));
  if (last.exact && open.size === 1 && !mayBeLeftovers) return suspects[0];
  carry.careful = true;
  if (last.exact && open.size > 1) {
    // Too many calls may have been the cause, so from now on a Lambda takes half as many.
    carry.share = Math.max(1, Math.floor(Math.min(atOnce, open.size) / 2));
    carry.suspect = atOnce > 1;
  }
  return undefined;
}
