// The call of a stage with limits, in a Task of its own. The Task's Retry does any long waiting.

import type { SiteOf } from "../../lib/pipeline/site.ts";
import { ancestors } from "../../lib/pipeline/site.ts";
import { WaitingForLimit } from "../../lib/store/fault.ts";
import { QUEUED } from "../../lib/synth/error-names.ts";
import { mostAbsences } from "../../lib/synth/history-budget.ts";
import { interpretsSteps, outermostRelays } from "../../lib/synth/relayed.ts";
import { limitWaitName } from "../../lib/synth/retriers.ts";
import type { Absence } from "../limits/waiter.ts";
import { scopeOf } from "../shared/context.ts";
import { openGate } from "../shared/limits.ts";
import { logEvent } from "../shared/log.ts";
import type { Position } from "../shared/position.ts";
import { requireOwnership, type Session } from "../shared/session.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { runTimed } from "./timed-call.ts";

/** Makes the call once it has its places. `begin` stores its lease, and says whether it is still to be made. */
export async function runLimited(
  session: Session,
  site: SiteOf<"stage">,
  position: Position,
  checkpoint: Checkpoint,
  begin: () => Promise<boolean>,
): Promise<void> {
  // A relay does the waiting itself, and goes on in other histories.
  const absences = ancestors(site).some(interpretsSteps)
    ? undefined
    : mostAbsences(session.plan.root, outermostRelays(site));
  const gate = await openGate(session, { stage: site, position }, absences);
  try {
    for (let hasBegun = false; ; hasBegun = true) {
      const pass = await gate.admit();
      if (!pass) break;
      try {
        // The run may have been stopped meanwhile, and a rescue must know of the wait should the call crash.
        if (gate.waiter.hasWaited) await Promise.all([requireOwnership(session), gate.waiter.save()]);
        if (!hasBegun && !(await begin())) return;
        await pass.ready();
        if (pass.isValid) return await runTimed(session, site, position, checkpoint, pass);
      } finally {
        pass.drop();
      }
    }
  } finally {
    await gate.close();
  }
  const { limit, pauseMs, freeAt = 0, note } = gate.absence as Absence;
  const ms = Math.max(pauseMs, freeAt - Date.now());
  const waiting = new WaitingForLimit(limit, note.away?.inLine ? QUEUED : limitWaitName(ms), ms);
  if (!gate.waiter.isBack) logEvent(scopeOf(session, site, position), "waiting", waiting.message, { limit });
  throw waiting;
}
