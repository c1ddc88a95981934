// A function with time to spare has a longer timeout than its stage, so in a Task of its own the runtime keeps the time.
import type { SiteOf } from "../../lib/pipeline/site.ts";
import type { Pass } from "../limits/pass.ts";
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
  pass?: Pass,
): Promise<void> {
  const callWith = (signal?: AbortSignal): ((input: unknown) => unknown) => {
    const call = stageCall(session, site, position, checkpoint.attempt, signal);
    return pass?.around(call) ?? call;
  };
  if (!session.timeoutMs) return checkpoint.run(callWith());
  const guarded = new GuardedCall(session.timeoutMs);
  const call = callWith(guarded.signal);
  try {
    await checkpoint.run((input) => guarded.run(() => call(input)));
  } finally {
    // Only this stops a call that was given up on. The rescue finds its failure stored.
    if (guarded.abandoned) process.exit(1);
  }
}
