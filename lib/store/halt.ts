// The table items through which a run that may have to undo is told to stop, and says how far that has come.
import { hashText } from "./digest.ts";
import type { RunStore } from "./run-store.ts";
import type { Fields } from "./table.ts";

/** What the notice says. Other numbers than `stopWanted` are executions of the run. */
export interface HaltNotice {
  /** The execution that was asked to stop, and the one that has succeeded. */
  readonly stopped?: number;
  readonly closed?: number;
  /** 1 from a stop until somebody resumes the run, so that an execution which nobody asked for finishes the stop. */
  readonly stopWanted?: 0 | 1;
  /** The execution that waits for its tasks before it winds down. */
  readonly frozen?: number;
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

/** A state of one execution that waits on a task token: for a stop, or for the tasks of the frozen run. */
export type Waiter = readonly [state: "watch" | "freeze", execution: number];

const prefixOf = (waiter: Waiter): string => `!token|${waiter.join("|")}|`;

/** Adds a token and replaces none: an invocation that Step Functions has given up on may come after its retry. */
export async function leaveToken({ table, common }: RunStore, waiter: Waiter, token: string): Promise<void> {
  await table.put({ ...common, sk: prefixOf(waiter) + hashText(token), token });
}

/** The tokens that a state has left. At most one is alive. */
export async function* tokensOf({ table, common }: RunStore, waiter: Waiter): AsyncGenerator<string> {
  for await (const { token } of table.query(common.pk, prefixOf(waiter))) yield token as string;
}

/** The error of a run that was stopped. */
export const RUN_STOPPED = { Error: "Stopped", Cause: "The run was stopped." } as const;
