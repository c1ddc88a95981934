import type { Site } from "../../pipeline/site.ts";
import type { Failure } from "../../store/failure.ts";
import type { StoredStep } from "../../store/layout.ts";
import type { RunRecord } from "../../store/runs.ts";
import type { StepDetail, Unit } from "../detail.ts";
import type { ListInstance, StepOutcome } from "./outcomes.ts";
import type { FormerCall } from "./undo-entries.ts";

/** Everything that is known about one use of a step. */
export interface StepFacts extends Pick<StepDetail, "key" | "name" | "kind"> {
  /** Absent if the code no longer has it. */
  readonly site?: Site;
  /** Absent if the run has not met it. */
  readonly stored?: StoredStep;
  /** The ids of the lists around it, outermost first. */
  readonly lists: readonly string[];
  readonly units: readonly Unit[];
  /** Set on an undo or release step. */
  readonly undoing?: { readonly role: "undo" | "release"; readonly isOwed: boolean };
  readonly record: RunRecord;
  /** When the run ended, or else now. */
  readonly until: number;
  readonly outcomes: readonly StepOutcome[];
  readonly formerCalls: readonly FormerCall[];
  /** The run's failure, if this step caused it. */
  readonly blamed?: Failure;
  /** Present in a list. */
  readonly list?: ListFacts;
}

/** The list around a step. */
export interface ListFacts {
  readonly total: number;
  /** Whether the innermost is a loop, whose rounds count as items. */
  readonly isLoop: boolean;
  readonly unreadRounds: number;
  /** Those of the innermost list, with only this step's plain calls. */
  readonly instances: readonly ListInstance[];
  /** Whether the last execution began the outermost list around the step, and did not finish it. */
  readonly isOpen: boolean;
  /** Whether the step is the first that an item meets. */
  readonly leads: boolean;
}

/** Whether a step has succeeded for an item that is not among its outcomes. */
export function isPlainItem({ list }: StepFacts, item: readonly number[]): boolean {
  const instance = list?.instances.find(({ outer }) => outer.join() === item.slice(0, -1).join());
  return instance?.plain.some(({ indices }) => indices.includes(item.at(-1) as number)) ?? false;
}

/** What follows from the facts, without reading anything more. */
export type Findings = Omit<StepDetail, "key" | "name" | "kind" | "durationMs" | "output">;

/** The status of a step, or of an item, of which nothing is stored. */
export function statusOfUncalled({ undoing, record }: StepFacts): "NOT_NEEDED" | "NOT_REACHED" {
  return undoing && !undoing.isOwed && record.status !== "RUNNING" ? "NOT_NEEDED" : "NOT_REACHED";
}

/** The status of a step that has begun, and has no outcome yet. */
export function statusUnderWay(kind: StepDetail["kind"]): "WAITING" | "RUNNING" {
  return kind === "callback" || kind === "waitFor" ? "WAITING" : "RUNNING";
}
