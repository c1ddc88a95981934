// A function that lists call has a longer timeout than its stage, so in a Task of its own the runtime keeps the time.
import type { SiteOf } from "../../lib/pipeline/site.ts";
import { GuardedCall } from "../lists/guarded-call.ts";
import type { Position } from "../shared/position.ts";
import type { Session } from "../shared/session.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { stageCall } from "./single.ts";

/** Makes the one call of a Task, within its stage's timeout, and stores the outcome. */
export async function runTimed(
  session: Session,
  site: SiteOf<"stage">,
  position: Position,
  checkpoint: Checkpoint,
): Promise<void> {
  if (!session.timeoutMs) return checkpoint.run(stageCall(session, site, position, checkpoint.attempt));
  const guarded = new GuardedCall(session.timeoutMs);
  const call = stageCall(session, site, position, checkpoint.attempt, guarded.signal);
  try {
    await checkpoint.run((input) => guarded.run(() => call(input)));
  } finally {
    // Only this stops a call that was given up on. The rescue finds its failure stored.
    if (guarded.abandoned) process.exit(1);
  }
}
