// The one table item through which a run that may have to undo is told to stop, and says how far that has come.
import type { RunStore } from "./run-store.ts";
import type { Fields } from "./table.ts";

/** What the item says. A number is an execution of the run. */
export interface HaltNotice {
  /** The task token of the state that watches for a stop, and whose it is. */
  readonly token?: string;
  readonly watching?: number;
  /** The execution that was asked to stop, and the one that has succeeded. */
  readonly stopped?: number;
  readonly closed?: number;
  /** The execution that waits for its tasks before it winds down, and the task token of that wait. */
  readonly frozen?: number;
  readonly frozenToken?: string;
  /** The term whose work has been cut off, and must not go on. */
  readonly halted?: string;
  /** The latest execution in which a saga was undone. */
  readonly undone?: number;
}

const KEY = "!halt";

/** Reads the notice. */
export async function readHalt({ table, common }: RunStore): Promise<HaltNotice> {
  return (await table.get({ pk: common.pk, sk: KEY })) ?? {};
}

/** Adds to the notice, and gives all of it. So of two who each leave word for the other, one is sure to hear. */
export async function noteHalt({ table, common }: RunStore, notice: HaltNotice): Promise<HaltNotice> {
  const fields: Fields = { ...notice, ttl: common.ttl };
  return (await table.set({ pk: common.pk, sk: KEY }, fields)) as HaltNotice;
}

/** The error of a run that was stopped. */
export const RUN_STOPPED = { Error: "Stopped", Cause: "The run was stopped." } as const;
