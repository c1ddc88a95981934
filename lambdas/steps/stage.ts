// The call of a stage whose entries are in the table.
import type { SiteOf } from "../../lib/pipeline/site.ts";
import { runsAlone } from "../../lib/synth/flow.ts";
import type { Position } from "../shared/position.ts";
import type { Session } from "../shared/session.ts";
import { requireOver } from "../shared/stored-work.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { runLimited } from "./limited-call.ts";
import { runTimed } from "./timed-call.ts";

/** Stores a lease, makes the call, and stores its outcome. */
export async function callStage(
  session: Session,
  site: SiteOf<"stage">,
  position: Position,
  checkpoint: Checkpoint,
): Promise<void> {
  requireOver(session, site, checkpoint.stored);
  const lease = {
    until: Date.now() + session.remainingMs(),
    hostId: session.hostId,
    alone: runsAlone(site) || undefined,
  };
  if (site.limits) await runLimited(session, site, position, checkpoint, () => checkpoint.begin({ lease }));
  else if (await checkpoint.begin({ lease })) await runTimed(session, site, position, checkpoint);
}
