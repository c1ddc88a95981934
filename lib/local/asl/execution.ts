import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { HistoryEventType } from "@aws-sdk/client-sfn";
import { expressGbSeconds } from "../../client/prices.ts";
import type { Graph, Json } from "./definition.ts";
import { StatesError } from "./errors.ts";
import { runGraph } from "./states.ts";
import type { ExecutionSpec, Outcome, RunningExecution, Services } from "./types.ts";
import { type Progress, Strand } from "./visit.ts";

const LAST_EVENTS = {
  SUCCEEDED: "ExecutionSucceeded",
  FAILED: "ExecutionFailed",
  TIMED_OUT: "ExecutionTimedOut",
  ABORTED: "ExecutionAborted",
} as const;
const EXPRESS_SECONDS = 300;

/** The most events that a Standard execution's history holds. */
export const MAX_HISTORY_EVENTS = 25_000;

/** The member of an event that holds its details. */
function detailsField(type: HistoryEventType): string {
  const kind = /State(Entered|Exited)$/.exec(type)?.[0] ?? type;
  return `${kind.charAt(0).toLowerCase()}${kind.slice(1)}EventDetails`;
}

/** One execution of a machine, or one child of a Distributed Map. */
export class Execution implements RunningExecution {
  readonly spec: ExecutionSpec;
  readonly services: Services;
  readonly startDate: number;
  /** The part of `$states.context` that all states share. */
  context: object = {};
  /** The events so far, which is also the id of the last one. */
  eventCount = 0;
  redriveCount = 0;
  readonly #progress: Progress;
  #abort = new AbortController();
  #forcedOutcome: Outcome | undefined;

  constructor(spec: ExecutionSpec, services: Services) {
    this.spec = spec;
    this.services = services;
    this.startDate = services.clock.now();
    this.#progress = { state: this.#graph.StartAt, data: spec.input, variables: {} };
  }

  get #graph(): Graph {
    return this.spec.body ?? this.spec.machine.definition;
  }

  get #isStandard(): boolean {
    return this.spec.machine.type === "STANDARD";
  }

  /** Runs to the end. Calling it again after a failure is a redrive. */
  async run(): Promise<Outcome> {
    const { clock, counts } = this.services;
    this.#begin();
    const strand = new Strand(this, this.#abort.signal);
    const cancelTimeout = this.#startTimeout();
    const reached = await runGraph(this.#graph, this.#progress, strand).then(
      (output): Outcome => ({ status: "SUCCEEDED", output: JSON.stringify(output) }),
      (error): Outcome => {
        const failure = error instanceof StatesError ? error : new StatesError("States.Runtime", String(error));
        return { status: "FAILED", error: failure.error, cause: failure.cause };
      },
    );
    cancelTimeout?.();
    const outcome = this.#forcedOutcome ?? reached;
    this.#forcedOutcome = undefined;
    this.#abort = new AbortController();
    const { status, ...details } = outcome;
    this.append(LAST_EVENTS[status], strand.lastEventId, details);
    if (!this.#isStandard) counts.expressGbSeconds += expressGbSeconds(clock.now() - this.startDate);
    return outcome;
  }

  /** Ends the execution with this outcome. Lambdas that are running carry on. */
  end(outcome: Outcome): void {
    this.#forcedOutcome ??= outcome;
    this.#abort.abort();
  }

  /** Numbers an event and hands it on, keeping none. Returns its id. */
  append(type: HistoryEventType, previousEventId: number, details?: object): number {
    const { clock, counts } = this.services;
    const id = ++this.eventCount;
    counts.historyEvents++;
    counts.largestHistory = Math.max(counts.largestHistory, id);
    const event = { timestamp: new Date(clock.now()), type, id, previousEventId };
    this.services.onEvent(details ? { ...event, [detailsField(type)]: details } : event, this.spec.arn);
    return id;
  }

  /** Whether a state may record an event. Ends the execution when only its last event still fits. */
  admitsEvent(): boolean {
    if (this.#isStandard && this.eventCount >= MAX_HISTORY_EVENTS - 1) {
      const cause = `The execution reached the maximum number of history events (${MAX_HISTORY_EVENTS}).`;
      this.end({ status: "FAILED", error: "States.Runtime", cause });
    }
    return this.#forcedOutcome === undefined;
  }

  /** Bills transitions, which Express executions do not pay for. */
  countTransitions(count: number): void {
    if (this.#isStandard) this.services.counts.transitions += count;
  }

  /** A Distributed Map's child, which has its own history and none of this execution's variables. */
  child(label: string, body: Graph, input: Json): Execution {
    const { machine } = this.spec;
    const name = randomUUID();
    const arn = `${machine.arn.replace(":stateMachine:", ":execution:")}/${label}:${name}`;
    this.countTransitions(1);
    return new Execution({ machine, arn, name, input, body }, this.services);
  }

  #begin(): void {
    const { machine, arn, name, input } = this.spec;
    setMaxListeners(0, this.#abort.signal);
    const isRedrive = this.eventCount > 0;
    if (isRedrive) {
      this.append("ExecutionRedriven", this.eventCount, { redriveCount: ++this.redriveCount });
    } else {
      this.append("ExecutionStarted", 0, { input: JSON.stringify(input) });
      this.services.counts[this.#isStandard ? "executions" : "expressRequests"]++;
    }
    // AWS does not say whether the start and the end are billed, so both are counted.
    this.countTransitions(isRedrive ? 1 : 2);
    this.context = {
      Execution: {
        Id: arn,
        Input: input,
        Name: name,
        StartTime: new Date(this.startDate).toISOString(),
        RedriveCount: this.redriveCount,
      },
      StateMachine: { Id: machine.arn, Name: machine.name },
    };
  }

  #startTimeout(): (() => void) | undefined {
    const { TimeoutSeconds = Infinity } = this.spec.machine.definition;
    const seconds = Math.min(TimeoutSeconds, this.#isStandard ? Infinity : EXPRESS_SECONDS);
    if (this.spec.body || seconds === Infinity) return undefined;
    const timeOut = (): void =>
      this.end({ status: "TIMED_OUT", ...(!this.#isStandard && { error: "States.Timeout" }) });
    // A Standard execution with no earlier timer is waiting on a task token.
    return this.services.clock.after(seconds * 1000, timeOut, { awaitsAnswer: this.#isStandard, isDeadline: true });
  }
}
