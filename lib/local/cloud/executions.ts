import type { HistoryEvent } from "@aws-sdk/client-sfn";
import type { Level } from "level";
import { type Counts, zeroCounts } from "../../client/prices.ts";
import type { Machine } from "../asl/definition.ts";
import { Execution, MAX_HISTORY_EVENTS } from "../asl/execution.ts";
import { TaskTokens } from "../asl/tokens.ts";
import type { Outcome } from "../asl/types.ts";
import type { CloudClock } from "../clock.ts";
import { AwsError } from "./faults.ts";
import type { Functions } from "./functions.ts";
import type { CloudOptions, ExecutionDescription } from "./types.ts";

/** What is known of an execution. */
export interface ExecutionRecord {
  description: ExecutionDescription;
  readonly counts: Counts;
  /** The whole history while the execution is in memory. On disk, only its last events, without their data. */
  readonly events: HistoryEvent[];
}

interface Live extends ExecutionRecord {
  readonly execution: Execution;
  /** Resolves when the execution has ended and its record is on disk. */
  ended: Promise<unknown>;
}

const INTERRUPTED = {
  status: "FAILED",
  error: "Stepline.Interrupted",
  cause: "The process that ran this execution ended before the execution did.",
} as const satisfies Outcome;
const FINISHED_IN_MEMORY = 16;
const EVENTS_ON_DISK = 20;
const SEEN_EVERY_MS = 5000;
const REDRIVE_PERIOD_MS = 14 * 24 * 3_600_000;

/** Under this key is when an execution was last known to be running: after a kill, the best that is known of its end. */
const lastSeenKey = (arn: string): string => `${arn} last seen`;

/** A JSON replacer that leaves out the data passing through an execution. */
export function withoutData(key: string, value: unknown): unknown {
  return ["input", "output", "parameters", "assignedVariables"].includes(key) ? undefined : value;
}

/** The top-level executions: running and recent ones in memory, and a record of each on disk. */
export class Executions {
  readonly tokens = new TaskTokens();
  onEnded: ((execution: ExecutionDescription) => unknown) | undefined;
  readonly #disk: Level;
  readonly #functions: Functions;
  readonly #clock: CloudClock;
  readonly #options: CloudOptions;
  readonly #live = new Map<string, Live>();
  /** Oldest first. */
  readonly #finished = new Set<Live>();
  #isClosing = false;

  constructor(disk: Level, functions: Functions, clock: CloudClock, options: CloudOptions) {
    this.#disk = disk;
    this.#functions = functions;
    this.#clock = clock;
    this.#options = options;
  }

  /** The execution's record. One that an earlier process left running reads as interrupted. */
  find(arn: string): ExecutionRecord | undefined {
    const live = this.#live.get(arn);
    const text = live ? undefined : this.#disk.getSync(arn);
    if (text === undefined) return live;
    const stored: ExecutionRecord = JSON.parse(text);
    // An earlier release had fewer counts.
    const record = { ...stored, counts: { ...zeroCounts(), ...stored.counts } };
    for (const event of record.events) event.timestamp = new Date(event.timestamp as Date);
    const { description } = record;
    if (description.status === "RUNNING") {
      const stopDate = Number(this.#disk.getSync(lastSeenKey(arn)) ?? description.startDate);
      record.description = { ...description, ...INTERRUPTED, stopDate };
    }
    return record;
  }

  /** Like `find`, but throws `ExecutionDoesNotExist`. */
  get(arn: string): ExecutionRecord {
    const record = this.find(arn);
    if (!record) throw new AwsError("ExecutionDoesNotExist", `Execution Does Not Exist: '${arn}'`);
    return record;
  }

  /** Starts an execution under an ARN that is not in use. */
  start(machine: Machine, arn: string, name: string, input: string): ExecutionDescription {
    const counts = zeroCounts();
    const events: HistoryEvent[] = [];
    const execution = new Execution(
      { machine, arn, name, input: JSON.parse(input) },
      {
        clock: this.#clock,
        tokens: this.tokens,
        counts,
        invoke: (args) => this.#functions.invokeForTask(args, counts),
        onEvent: (event, source) => {
          if (source === arn && machine.type === "STANDARD") events.push(event);
          this.#options.onHistory?.(source, event);
          if (event.type === "TaskScheduled" || event.type === "WaitStateEntered") this.#noteSeen(arn);
        },
      },
    );
    const { startDate } = execution;
    const description = {
      executionArn: arn,
      stateMachineArn: machine.arn,
      name,
      status: "RUNNING",
      startDate,
      input,
      redriveCount: 0,
    } as const;
    this.#launch({ description, counts, events, execution, ended: Promise.resolve() });
    return description;
  }

  /** Runs an unsuccessful execution again from the states that did not succeed. */
  redrive(arn: string): void {
    const { status, stopDate = 0, output, error, cause, ...kept } = this.get(arn).description;
    const live = this.#live.get(arn);
    const refuse = (reason: string): AwsError => new AwsError("ExecutionNotRedrivable", reason);
    if (status === "RUNNING" || status === "SUCCEEDED") throw refuse(`Execution is ${status} and cannot be redriven`);
    if (!live)
      throw refuse(`The embedded cloud can redrive only the last ${FINISHED_IN_MEMORY} executions of this process`);
    if (live.events.length >= MAX_HISTORY_EVENTS - 1) throw refuse("Execution history event limit exceeded");
    if (this.#clock.now() - stopDate > REDRIVE_PERIOD_MS) throw refuse("Execution redrivable period exceeded");
    this.#refuseIfClosing();
    live.description = { ...kept, status: "RUNNING", redriveCount: kept.redriveCount + 1 };
    this.#launch(live);
  }

  /** Ends the execution, unless it has ended. */
  async stop(arn: string, outcome: Outcome): Promise<ExecutionDescription> {
    const live = this.#live.get(arn);
    if (live?.description.status === "RUNNING") live.execution.end(outcome);
    return this.finished(arn);
  }

  /** Waits for the execution to end. */
  async finished(arn: string): Promise<ExecutionDescription> {
    const record = this.get(arn);
    await this.#live.get(arn)?.ended;
    return record.description;
  }

  /** Interrupts what is running, and refuses to start more. */
  async interrupt(): Promise<void> {
    this.#isClosing = true;
    await Promise.allSettled([...this.#live.keys()].map((arn) => this.stop(arn, INTERRUPTED)));
  }

  /** Saves what Lambdas that outlived their executions have added to the counts. */
  async flush(): Promise<void> {
    await Promise.all([...this.#finished].map((live) => this.#save(live)));
  }

  #refuseIfClosing(): void {
    if (this.#isClosing)
      throw new AwsError("ServiceUnavailable", "The process that holds this embedded cloud is ending.");
  }

  #noteSeen(arn: string): void {
    // A disk that fails is reported when the record is saved.
    this.#disk.put(lastSeenKey(arn), String(this.#clock.now())).catch(() => {});
  }

  #launch(live: Live): void {
    this.#refuseIfClosing();
    this.#live.set(live.description.executionArn, live);
    this.#finished.delete(live);
    // A long wait has no events, and would seem to have been killed as it began.
    const seeing = setInterval(() => this.#noteSeen(live.description.executionArn), SEEN_EVERY_MS).unref();
    // The record is written before anything runs, so no stored owner can name an execution that is unknown after a kill.
    live.ended = this.#save(live)
      .then(() => live.execution.run())
      .catch((error): Outcome => ({ status: "FAILED", error: "States.Runtime", cause: String(error) }))
      .then(async (outcome) => {
        clearInterval(seeing);
        live.description = { ...live.description, ...outcome, stopDate: this.#clock.now() };
        this.#finished.add(live);
        this.onEnded?.(live.description);
        await this.#save(live);
        await this.#forgetOldest();
      });
    // Whoever waits for the execution hears of a failed write; with nobody waiting, it must not end the process.
    live.ended.catch(() => {});
  }

  async #forgetOldest(): Promise<void> {
    const [oldest] = this.#finished;
    if (!oldest || this.#finished.size <= FINISHED_IN_MEMORY) return;
    this.#finished.delete(oldest);
    await this.#save(oldest);
    if (oldest.description.status !== "RUNNING") this.#live.delete(oldest.description.executionArn);
  }

  #save({ description, counts, events }: Live): Promise<void> {
    const lastEvents = JSON.parse(JSON.stringify(events.slice(-EVENTS_ON_DISK), withoutData));
    const text = JSON.stringify({ description, counts, events: lastEvents });
    return this.#clock.during(() => this.#disk.put(description.executionArn, text));
  }
}
