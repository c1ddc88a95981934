import { UsageError } from "../pipeline/errors.ts";
import { decode, encode } from "./encoding.ts";

/** Config as the text that the state machine hands to its Lambdas. */
export function configJsonOf(config: unknown): string {
  try {
    return JSON.stringify(encode(config));
  } catch (error) {
    throw new UsageError(`Config must be plain data: ${(error as Error).message.replace(/,.*/, ".")}`);
  }
}

/** The config that `configJsonOf` was given. */
export function configFrom(json: string): unknown {
  return decode(JSON.parse(json));
}
