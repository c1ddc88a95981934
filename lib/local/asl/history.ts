import type { HistoryEvent, HistoryEventType } from "@aws-sdk/client-sfn";
import type { Counts } from "../../client/prices.ts";
import type { Clock } from "../clock.ts";

/** The most events that a Standard execution's history holds. */
export const MAX_HISTORY_EVENTS = 25_000;

/** Numbers one execution's events and hands them on. It keeps none. */
export class History {
  /** The events so far, which is also the id of the last one. */
  length = 0;
  readonly #clock: Clock;
  readonly #counts: Counts;
  readonly #emit: (event: HistoryEvent) => void;

  constructor(clock: Clock, counts: Counts, emit: (event: HistoryEvent) => void) {
    this.#clock = clock;
    this.#counts = counts;
    this.#emit = emit;
  }

  /** Appends an event and returns its id. */
  append(type: HistoryEventType, previousEventId: number, details?: object): number {
    const id = ++this.length;
    this.#counts.historyEvents++;
    this.#counts.largestHistory = Math.max(this.#counts.largestHistory, id);
    const event = { timestamp: new Date(this.#clock.now()), type, id, previousEventId };
    this.#emit(details ? { ...event, [detailsField(type)]: details } : event);
    return id;
  }
}

function detailsField(type: HistoryEventType): string {
  const kind = /State(Entered|Exited)$/.exec(type)?.[0] ?? type;
  return `${kind.charAt(0).toLowerCase()}${kind.slice(1)}EventDetails`;
}
