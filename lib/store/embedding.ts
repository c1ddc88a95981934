// For a program that makes a function's handler itself, as the embedded cloud does. The bundled runtime exports all of
// this, because errors and values are recognized only by the copy of the code that made them.
import type { Context } from "../pipeline/context.ts";
import type { SiteOf } from "../pipeline/site.ts";
import type { JobStorage } from "./run-store.ts";

export { createClients } from "./aws.ts";
export { decode, encodeText } from "./encoding.ts";
export { fromFailure } from "./failure.ts";
export { codecsOf } from "./run-store.ts";

/** Calls the user's function of a stage or callback. `item` has the item's indices, outermost first. */
export type CallStep = (
  site: SiteOf<"stage" | "callback">,
  item: readonly number[],
  input: unknown,
  context: Context,
  needs?: Readonly<Record<string, unknown>>,
) => unknown;

/** What a handler works with. Storage that is left out comes from the function's environment. */
export interface HandlerOptions extends Partial<Pick<JobStorage, "clients" | "tableName" | "bucketName">> {
  /** @default calls the step's own function */
  readonly callStep?: CallStep;
  /** Identifies the one process that hosts all functions, if there is one. Calls that another hosted are over. */
  readonly hostId?: string;
  /** Tells a host on virtual time that the function has nothing to do for a while. It may resolve sooner. */
  readonly idle?: (ms: number) => Promise<unknown>;
}
