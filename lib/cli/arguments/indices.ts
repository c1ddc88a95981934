import { type Indices, indicesByUnit, unitsIn } from "../../client/units.ts";
import { UsageError } from "../../pipeline/errors.ts";
import { type Job, namedSteps } from "../../pipeline/job.ts";
import { indexFlags, shellLine } from "../output/command-line.ts";

/** `--item` and `--round`. */
export interface IndexOptions {
  readonly item?: readonly number[];
  readonly round?: readonly number[];
}

/** Output names an item as `parse[3]`, which people then paste as the step. */
function refuseLabel(job: Job, step: string): void {
  const [, name = "", brackets = ""] = /^(.+?)((?:\[\d+\])+)$/.exec(step) ?? [];
  const names = namedSteps(job.pipeline.node);
  if (names.has(step) || !names.has(name)) return;
  const indices = brackets.slice(1, -1).split("][");
  const flags = indexFlags(indices, unitsIn(job, name, indices.length));
  throw new UsageError(`Give the step and its index apart: ${shellLine([name, ...flags])}`);
}

/** The indices of a step that the two options name together. */
export function indicesOf(job: Job, step: string, { item, round }: IndexOptions): Indices | undefined {
  refuseLabel(job, step);
  if (!round && !item) return undefined;
  const units = unitsIn(job, step, (round?.length ?? 0) + (item?.length ?? 0));
  const indices = indicesByUnit(units, { round: round ?? [], item: item ?? [] });
  // `--item` alone may also count rounds, as the client's `item` does.
  if (indices || !round) return indices ?? item;
  if (!units.includes("round")) throw new UsageError(`--round names a round, but "${step}" is no step in a loop.`);
  const scopes = units.map((unit) => (unit === "round" ? "a loop" : "a list")).join(", then ");
  throw new UsageError(`That step is in ${scopes}. Give --round an index for each loop, and --item one for each list.`);
}
