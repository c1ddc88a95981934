// What the construct tells a trigger function. Each rule has a function of its own, all with the same code: the event
// then arrives untouched, and a function's environment holds one rule's settings however many rules there are.
import type { Deployment } from "./deployment.ts";

/** The keys that lead to a part of an event. */
export type EventPath = readonly (string | number)[];

/** Starts a run for each event. */
export interface EventTrigger {
  readonly kind: "event";
  /** The id given to `onEvent`. */
  readonly rule: string;
  readonly input: EventPath;
  readonly runId: EventPath;
}

/** Sends a signal for each event. */
export interface SignalTrigger {
  readonly kind: "signal";
  /** The id given to `signalOn`. */
  readonly rule: string;
  readonly step: string;
  readonly key: EventPath;
  readonly value: EventPath;
}

/** Announces the run of an execution that failed, timed out or was stopped. */
export interface EndingTrigger {
  readonly kind: "ending";
}

/** Starts the oldest run that the job's schedule owes. */
export interface TickTrigger {
  readonly kind: "tick";
}

/** Wakes the runs whose wake-up was lost. */
export interface SweepTrigger {
  readonly kind: "sweep";
}

/** What a trigger function does with its rule's events. Each kind has a module in lambdas/triggers/. */
export type Trigger = EventTrigger | SignalTrigger | EndingTrigger | TickTrigger | SweepTrigger;

/** The JSON in a trigger function's `TRIGGER_VARIABLE`. */
export interface TriggerSettings {
  readonly trigger: Trigger;
  readonly deployment: Deployment;
}

/** The environment variable that holds a trigger function's settings. */
export const TRIGGER_VARIABLE = "STEPLINE_TRIGGER";
