// The steps that a request for log lines is about, and what its indices mean for each.
import { namedSteps } from "../../pipeline/job.ts";
import { has, isNamed } from "../../pipeline/kinds.ts";
import { walk } from "../../pipeline/node.ts";
import { listsAround, nameOf, outline, type Site } from "../../pipeline/site.ts";
import { storedName } from "../../store/layout.ts";
import type { RunRecord } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import type { Unit } from "../detail.ts";
import { Refusal } from "../refusal.ts";
import { type Indices, indicesByUnit, unitsOf } from "../units.ts";

/** Which lines of a run. */
export interface LogFilter {
  /** A step's name, or the key of one use, such as `load#2`. @default all */
  readonly step?: string;
  /** An item's indices, outermost first. The items inside it count too. With a step and no `round`, rounds are among them. @default all */
  readonly item?: number | Indices;
  /** A round's indices, outermost first. @default all */
  readonly round?: number | Indices;
}

/** One place where a step stands in the job. */
export interface Use {
  /** Only a named step has one in its lines. */
  readonly id?: string;
  readonly name: string;
  /** The ids of the lists and loops around it, outermost first. */
  readonly lists: readonly string[];
  readonly units: readonly Unit[];
}

/** A use that is asked for. It has no indices if there are too few lists or loops around it. */
export interface AskedUse extends Use {
  readonly indices: Indices | undefined;
}

type Aliases = Readonly<Record<string, string>>;

function storedUses({ layout }: RunRecord): Use[] {
  const scopes = new Map(layout.filter((step) => has(step, "itemized")).map((step) => [step.id, step]));
  return layout
    .filter((step) => has(step, "named"))
    .map((step) => {
      const around = (step.within ?? []).flatMap((id) => scopes.get(id) ?? []);
      return { id: step.id, name: storedName(step), lists: around.map(({ id }) => id), units: unitsOf(around) };
    });
}

/** Maps and tests log too, and only the code knows where they stand. */
function unnamedUses({ job }: Target, aliases: Aliases): Use[] {
  return (walk(outline(job.pipeline.node)) as Site[])
    .filter((site) => !isNamed(site))
    .map((site) => {
      const around = listsAround(site);
      return { name: site.label, lists: around.map(({ key }) => aliases[key] ?? key), units: unitsOf(around) };
    });
}

function usesOf(target: Target, record: RunRecord, step: string | undefined, aliases: Aliases): Use[] {
  const stored = storedUses(record);
  if (step === undefined) return [...stored, ...unnamedUses(target, aliases)];
  const names = new Set([...namedSteps(target.job.pipeline.node).keys(), ...stored.map(({ name }) => name)]);
  if (names.has(step)) return stored.filter(({ name }) => name === step);
  if (names.has(nameOf(step))) return stored.filter(({ id }) => id === (aliases[step] ?? step));
  const listed = [...names].map((name) => `"${name}"`).join(", ");
  throw new Refusal("InvalidInput", `Run "${record.runId}" has no step "${step}". Its steps are ${listed}.`);
}

/** The uses that a filter names. Refuses a step that neither the run nor the code has. */
export function askedUses(target: Target, record: RunRecord, filter: LogFilter, aliases: Aliases = {}): AskedUse[] {
  const uses = usesOf(target, record, filter.step, aliases);
  const [item, round] = [[filter.item ?? []].flat(), [filter.round ?? []].flat()];
  const byUnit = uses.map((use) => ({ ...use, indices: indicesByUnit(use.units, { item, round }) }));
  if (round.length > 0 || (filter.step === undefined && byUnit.some(({ indices }) => indices))) return byUnit;
  return uses.map((use) => ({ ...use, indices: item.length <= use.units.length ? item : undefined }));
}
