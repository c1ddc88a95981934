import { type Indices, unitsIn } from "../../client/units.ts";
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

/** The indices that the two options name together. With no step, they are those of the first in a loop. */
export function indicesOf(job: Job, step: string | undefined, { item, round }: IndexOptions): Indices | undefined {
  if (step !== undefined) refuseLabel(job, step);
  const left = { round: [...(round ?? [])], item: [...(item ?? [])] };
  const depth = left.round.length + left.item.length;
  if (!round && (step === undefined || !item)) return item;
  const steps = step === undefined ? [...namedSteps(job.pipeline.node).keys()] : [step];
  const units = steps.map((name) => unitsIn(job, name, depth)).find((found) => found.includes("round"));
  // `--item` alone may also count rounds, as the client's `item` does.
  if (!round && (!units || depth > units.filter((unit) => unit === "item").length)) return item;
  if (!units) {
    const why = step === undefined ? `job "${job.name}" has no loop` : `"${step}" is no step in a loop`;
    throw new UsageError(`--round names a round, but ${why}.`);
  }
  const indices = units.map((unit) => left[unit].shift());
  if (left.round.length + left.item.length === 0) return indices.slice(0, indices.findLastIndex(Number.isInteger) + 1);
  const scopes = units.map((unit) => (unit === "round" ? "a loop" : "a list")).join(", then ");
  throw new UsageError(`That step is in ${scopes}. Give --round an index for each loop, and --item one for each list.`);
}
