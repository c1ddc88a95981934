import type { Asl } from "./asl-parts.ts";

/** The catchers for some errors. `States.ALL` misses a result that is too large, and has to stand alone. */
export function catchersOf(errors: readonly string[], fields: Asl): Asl[] {
  const lists = errors.includes("States.ALL") ? [["States.DataLimitExceeded"], errors] : [errors];
  return lists.map((ErrorEquals) => ({ ErrorEquals, ...fields }));
}
