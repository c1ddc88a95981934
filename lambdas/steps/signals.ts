// A `waitFor`. Its wake-up carries nothing: the ops after the wait read the signal, so a timeout also finds a late one.
import { checkOutput } from "../../lib/pipeline/semantics.ts";
import type { SiteOf } from "../../lib/pipeline/site.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { SignalBox } from "../../lib/store/signals.ts";
import { contextFor, scopeOf } from "../shared/context.ts";
import { writeLog } from "../shared/log.ts";
import type { Position } from "../shared/position.ts";
import { epochFor, type Session } from "../shared/session.ts";
import { Ready } from "../shared/thrown.ts";
import type { Checkpoint } from "./checkpoint.ts";

/** Leaves the token that the signal's sender wakes, or ends the wait if the signal has come. */
export async function listen(
  session: Session,
  site: SiteOf<"callback">,
  position: Position,
  checkpoint: Checkpoint,
  token: string,
): Promise<void> {
  const context = contextFor(session, site, position, checkpoint.attempt);
  const key = await checkpoint.attemptCall((input) => site.fn(input, context) as string);
  if (key === undefined) throw new Ready();
  const box = new SignalBox(session.storage, { ...site, key });
  await Promise.all([
    checkpoint.begin({ signalKey: key }),
    box.addWait(session.run.id, token, Date.now() + site.timeoutMs),
  ]);
  if ((await box.get(Date.now())) !== undefined) throw new Ready();
  writeLog(
    scopeOf(session, site, position, checkpoint.attempt),
    "INFO",
    `Waiting for the signal with the key "${key}".`,
  );
}

/** Stores the signal that a step waits for as its result. False if there is none. */
export async function takeSignal(
  session: Session,
  site: SiteOf<"callback">,
  position: Position,
  checkpoint: Checkpoint,
): Promise<boolean> {
  const { stored } = checkpoint;
  // The key of an earlier execution or round may have been made from another input.
  const key = stored?.epoch === epochFor(session, site, position) ? stored.signalKey : undefined;
  const json = key === undefined ? undefined : await new SignalBox(session.storage, { ...site, key }).get(Date.now());
  if (json === undefined) return false;
  await checkpoint.run(async () => checkOutput(site, await LazyValue.ofRef(session.store, { json }).value()));
  return true;
}
