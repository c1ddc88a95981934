// What the renderers of states share: their bindings, and expressions over the fields that protocol.ts declares.

import type { State } from "./flow.ts";
import type { MachineType } from "./limits.ts";
import type { Plan } from "./plan.ts";
import type { LaneData, StateData } from "./protocol.ts";

/** A piece of ASL. */
export type Asl = Readonly<Record<string, unknown>>;

/** What a plan needs to become a definition. */
export interface Bindings {
  /** The ARN of the Lambda of a stage or callback, or of the control function when given no name. */
  readonly functionArn: (step?: string) => string;
  /** The config, in the JSON form of our value encoding. */
  readonly configJson: string;
  /** The Task state that fills each `task`, by name. Its input is the step's input, and its output the step's. */
  readonly tasks?: ReadonlyMap<string, Asl>;
  /** @default "aws" */
  readonly partition?: string;
  /** @default "standard" */
  readonly type?: MachineType;
  /** How long a run is kept after its first start. @default for ever */
  readonly retentionSeconds?: number;
  /** Identifies the control function's code and settings. @default every resume is checked against the code */
  readonly code?: string;
  /** The reserved concurrency of a stage's function, if it has any. */
  readonly reservedConcurrency?: (stage: string) => number | undefined;
}

/** The bindings, with the plan and the names of its states. */
export interface Renderer extends Bindings {
  readonly plan: Plan;
  readonly names: ReadonlyMap<State, string>;
  /** Names a state that is not in the plan. */
  readonly newName: (title: string) => string;
}

/** How often the execution has been redriven. LocalStack leaves the count out. */
export const REDRIVES =
  "($exists($states.context.Execution.RedriveCount) ? $states.context.Execution.RedriveCount : 0)";

/** Some fields of one of the protocol's types, each as a value or an expression. */
export type Template<Data> = { readonly [Field in keyof Data]?: unknown };

/** JSONata as a field of ASL. */
export const expression = (jsonata: string): string => `{% ${jsonata} %}`;

/** A field of the state's input. */
export const input = (field: keyof StateData | keyof LaneData): string => `$states.input.${field}`;

/** A field of some other data. */
export const inside = <Data>(source: string, field: keyof Data & string): string => `${source}.${field}`;

/** An expression for an object with more fields, which are given as expressions. */
export function merged<Data>(source: string, fields: { readonly [Field in keyof Data]?: string }): string {
  return `$merge([${source}, {${Object.entries(fields)
    .map(([name, value]) => `'${name}': ${value}`)
    .join(", ")}}])`;
}

/** A template that passes some fields on. */
export function passed<Data>(source: string, ...fields: (keyof Data & string)[]): Template<Data> {
  return Object.fromEntries(fields.map((field) => [field, expression(inside(source, field))])) as Template<Data>;
}

/** A template that passes the position and the value on. */
export const kept = (source: string): Template<StateData> => passed<StateData>(source, "position", "value");

/** A field that holds a list, unless that is empty. */
export function listed(field: string, entries: readonly unknown[]): Asl {
  return entries.length > 0 ? { [field]: entries } : {};
}
