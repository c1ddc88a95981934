// The calls of a lane whose stage has limits. Items that must wait long are parked, and the lane waits in a Wait state.
import { FatalError } from "../../lib/pipeline/errors.ts";
import { blame } from "../../lib/pipeline/semantics.ts";
import { ancestors, type Site, type SiteOf } from "../../lib/pipeline/site.ts";
import type { Errand } from "../../lib/synth/protocol.ts";
import type { Gate } from "../limits/gate.ts";
import type { Pass } from "../limits/pass.ts";
import type { Absence, Caller } from "../limits/waiter.ts";
import { scopeOf } from "../shared/context.ts";
import { freePlaces, openGate } from "../shared/limits.ts";
import { logEvent } from "../shared/log.ts";
import type { Session } from "../shared/session.ts";
import type { Checkpoint } from "../steps/checkpoint.ts";
import { type Item, PARKED } from "./item.ts";
import type { TurnSetting } from "./turn-setting.ts";

/** Which lane of which list makes the calls. */
export type LaneCaller = Required<Omit<Caller, "stage">>;

// A Wait is rounded up to whole seconds, and a place can be taken a little before it is free.
const EARLY_MS = 1000;

/** Lanes that left together do not all come back together. */
function endOf({ pauseMs, freeAt = 0 }: Absence): number {
  return Math.ceil(Math.max(Date.now() + (pauseMs * (1 + Math.random())) / 2, freeAt - EARLY_MS));
}

/** Keeps a wait for a limit out of the time of the `withRetry`s and `poll`s that an item is in. */
function excuse(item: Item, site: Site, ms: number): void {
  for (const { id } of ancestors(site)) {
    // The positions that are under way share this object.
    const round = item.notes.get(id)?.round;
    if (round) Object.assign(round, { since: round.since + ms });
  }
}

/** The gate of one invocation, which opens with its first call of a stage that has limits. */
export class LimitedCalls {
  readonly #session: Session;
  readonly #caller: LaneCaller;
  #opening: Promise<Gate> | undefined;
  #gate: Gate | undefined;
  #wakeAt: number | undefined;
  #isShut = false;

  constructor(session: Session, caller: LaneCaller) {
    this.#session = session;
    this.#caller = caller;
  }

  /** What an errand tells its lane. */
  get report(): Errand["limited"] {
    return this.#gate && { waitedMs: this.#gate.waiter.waitedMs, wakeAt: this.#wakeAt };
  }

  /** Gives a call its places, or parks the item. It has been waiting for its turn `since` a time. */
  async admit(item: Item, stage: SiteOf<"stage">, checkpoint: Checkpoint, since: number): Promise<Pass> {
    this.#opening ??= openGate(this.#session, { ...this.#caller, stage });
    this.#gate = await this.#opening.catch(async (error) => {
      // An errand tells its lane of a failure only through the call's entry.
      if (error instanceof FatalError) await checkpoint.fail(blame(stage, error, item.indices));
      throw error;
    });
    const pass = this.#isShut ? undefined : await this.#gate.admit();
    const { absence } = this.#gate;
    const note = item.note(stage);
    const now = Date.now();
    if (absence) this.#wakeAt ??= endOf(absence);
    const wakeAt = pass ? undefined : this.#wakeAt;
    excuse(item, stage, (wakeAt ?? now) - (note.wakeAt ?? since));
    note.wakeAt = wakeAt;
    if (!pass) throw PARKED;
    return pass;
  }

  shut(): void {
    this.#isShut = true;
    this.#gate?.shut();
  }

  async close(): Promise<void> {
    await this.#gate?.close();
    const { absence, waiter } = this.#gate ?? {};
    if (!absence || waiter?.isBack) return;
    const { limit } = absence;
    const scope = scopeOf(this.#session, this.#caller.lane.list, this.#caller.position);
    logEvent(scope, "waiting", `Waiting for limit "${limit}"`, { limit });
  }
}

/** Takes in how an errand's calls have fared with their limits. */
export function noteLimited({ session, hand }: TurnSetting, stage: unknown, limited: Errand["limited"]): void {
  for (const item of limited ? hand.items : []) {
    for (const [id, note] of item.notes) {
      const site = session.plan.sites[id];
      if (!note.input || site?.kind !== "stage" || site.name !== stage) continue;
      excuse(item, site, limited?.waitedMs ?? 0);
      note.wakeAt = limited?.wakeAt;
    }
  }
}

/** Frees the places that the lane's Lambdas had, after one has died. None of them is running now. */
export async function freePlacesOfLane({ session, body, list, data }: TurnSetting): Promise<void> {
  const lane = { list: body.site, number: data.lane.number };
  const stages = new Map(body.stages.map((stage) => [stage.name, stage]));
  for (const stage of stages.values()) await freePlaces(session, { stage, position: list, lane });
}
