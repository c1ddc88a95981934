// Nothing tells when a task has ended once its state is cut off. So a stop or a timeout first freezes the run: no state in
// a saga goes on, and the watch ends the run only when its tasks have come back.

import type { Site } from "../../lib/pipeline/site.ts";
import { isOutwaited } from "../../lib/pipeline/undoing.ts";
import { Frozen } from "../../lib/store/fault.ts";
import { leaveToken, noteHalt, RUN_STOPPED, readHalt, tokensOf } from "../../lib/store/halt.ts";
import { wake } from "../../lib/store/wake.ts";
import { STOPPED, TIMED_OUT } from "../../lib/synth/error-names.ts";
import type { Whereabouts } from "../shared/position.ts";
import type { Session } from "../shared/session.ts";
import { routed } from "../shared/thrown.ts";
import { hasOutwaitedTasks, noteTask } from "./presence.ts";

/** Freezes the run, and ends it unless a task is at work. The last of those brings this state back through the token. */
export async function freeze(session: Session, token: string): Promise<void> {
  const { execution } = session.run;
  await leaveToken(session.store, ["freeze", execution], token);
  const { stopped } = await noteHalt(session.store, { frozen: execution });
  if (await hasOutwaitedTasks(session)) return;
  throw stopped === execution
    ? routed(STOPPED, { message: RUN_STOPPED.Cause })
    : routed(TIMED_OUT, { message: "The job's time is up." });
}

/** Whether the run is frozen, and waits for this task. Nothing cuts a run off once it winds down. */
async function isAwaited({ store, run }: Session, site: Site): Promise<boolean> {
  return isOutwaited(site) && !run.haltedBy && (await readHalt(store)).frozen === run.execution;
}

/** Takes back the word that a task is at work. */
export async function endTask(session: Session, site: Site, where: Whereabouts): Promise<void> {
  await noteTask(session, site, where, false);
  if (!(await isAwaited(session, site)) || (await hasOutwaitedTasks(session))) return;
  for await (const token of tokensOf(session.store, ["freeze", session.run.execution]))
    await wake(session.storage.clients, "end the frozen run", token);
}

/** Leaves word that a task is at work, and only then looks whether it may be. */
export async function beginTask(session: Session, site: Site, where: Whereabouts): Promise<void> {
  await noteTask(session, site, where, true);
  if (!(await isAwaited(session, site))) return;
  await endTask(session, site, where);
  throw new Frozen();
}
