// The runtime's way into lambdas/limits, which only a job with limits loads.
import { FatalError } from "../../lib/pipeline/errors.ts";
import { limitsOf } from "../../lib/pipeline/limit.ts";
import { walk } from "../../lib/pipeline/node.ts";
import { keepsTime } from "../../lib/pipeline/retry.ts";
import { listsAround, type Site } from "../../lib/pipeline/site.ts";
import type { Gate } from "../limits/gate.ts";
import type { Caller } from "../limits/waiter.ts";
import type { Position } from "./position.ts";
import type { Session } from "./session.ts";

const load = (): Promise<typeof import("../limits/index.ts")> => import("../limits/index.ts");

/** Opens the way through a stage's limits. It must be closed. */
export async function openGate(session: Session, caller: Caller, mostAbsences?: number): Promise<Gate> {
  const { Gate, registerUse } = await load();
  const gate = new Gate(session, caller, mostAbsences);
  const uses = limitsOf(caller.stage).map((limit) => registerUse(session, limit));
  const [, ...conflicts] = await Promise.all([gate.waiter.recall(), ...uses]);
  const conflict = conflicts.find(Boolean);
  if (conflict) throw new FatalError("LimitConflict", conflict);
  return gate;
}

/** Leaves the token that wakes a stage's Task. False if it is not waiting for a limit. */
export async function awaitLimit(session: Session, caller: Caller, token: string): Promise<boolean> {
  return caller.stage.limits !== undefined && (await load()).joinLine(session, caller, token);
}

/** Frees at once the places that a Lambda had when it died. */
export async function freePlaces(session: Session, caller: Caller): Promise<void> {
  if (caller.stage.limits) await (await load()).freePlacesOf(session, caller);
}

/** How long a `withRetry` or `poll` has been going, without its waits for limits. */
export async function elapsedIn(session: Session, scope: Site, position: Position, since: number): Promise<number> {
  // For the stages that it calls for an item, a lane moves `since` on instead.
  const depth = session.item ? position.path.length : -1;
  const isNoted = (site: Site): boolean => limitsOf(site).length > 0 && listsAround(site).length > depth;
  const mayHaveWaited = keepsTime(scope) && walk(scope).some(isNoted);
  const waitedMs = mayHaveWaited ? await (await load()).waitedIn(session, scope, position, since) : 0;
  return Date.now() - since - waitedMs;
}
