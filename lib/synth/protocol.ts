// What states pass between them. The synthesizer's expressions and the runtime both take their field names from here.

import type { Ref } from "../store/blobs.ts";
import type { Json } from "../store/encoding.ts";
import type { ItemPath, Round } from "../store/entries.ts";
import type { ReportedError } from "../store/failure.ts";

/** What a deploy fixes for every run. */
export interface Settings {
  readonly config: string;
  /** The most Lambdas for a list whose stages have reserved concurrency, by site id. */
  readonly reserved?: Readonly<Record<number, number>>;
}

/** What every state knows about the run. */
export interface RunHeader extends Settings {
  readonly id: string;
  /** The ARN of the execution that owns the run, and which of its executions that is. */
  readonly owner: string;
  readonly execution: number;
  readonly redrives: number;
  readonly processingDate: number;
  readonly windowStart?: number;
  readonly expiresAt?: number;
  /** These three are as in the run's record. */
  readonly amendments?: Ref;
  readonly unchangedSince?: number;
  readonly interrupted?: number;
  /** The execution only finishes a stop that an earlier one could not. */
  readonly isStopping?: true;
  /** The execution has yet to undo the sagas that its resume has abandoned. */
  readonly undoesFirst?: boolean;
  /** The error that ended the watched part of the run, while it is winding down. */
  readonly haltedBy?: ReportedError | null;
}

/** The rounds of the scopes around a step, by site id. */
export type Rounds = Readonly<Record<number, Round>>;

/** Tells apart the lanes of one list. */
export interface LaneId {
  readonly wave: string;
  readonly lane: number;
}

/** What a lane tells an errand, and hears back. An errand is a step that the lane leaves its Lambda for. */
export interface Errand {
  /** Which of its lane's errands it is. */
  readonly number: number;
  /** The history events that it may use, and an upper bound of those that it has. */
  readonly events: number;
  readonly spent: number;
  /** The most that its value may take in a state. */
  readonly inlineBytes: number;
  readonly inMapRun: boolean;
  /** For a saga that a lane has taken forward: that lane. */
  readonly sentBy?: LaneId;
  /** The board on which it leaves a failure, if that is to end the errands beside it. */
  readonly board?: string;
  /** The progress of a list or relay that stopped before its history filled. */
  readonly paused?: Ref;
  /** Set if it has stopped for a wait instead, so that the lane which sent it can go on meanwhile. */
  readonly wakeAt?: number;
  /** Refers to the `Failure` that it ended in. */
  readonly failure?: Ref;
  /** Why its Lambda did not answer. */
  readonly crash?: ReportedError;
  /** How busy that Lambda was. */
  readonly load?: Load;
  /** How long its calls waited for their limits, and when those that could not be made are to be tried again. */
  readonly limited?: { readonly waitedMs: number; readonly wakeAt?: number };
}

/** How much of a Lambda's time some calls kept its thread busy. */
export interface Load {
  readonly calls: number;
  readonly busyMs: number;
  readonly wallMs: number;
}

/** Where a run is, as JSON. */
export interface SavedPosition {
  readonly run: RunHeader;
  /** The indices and the ids of the items that it is in, outermost first. */
  readonly items: readonly number[];
  readonly path: ItemPath;
  readonly rounds: Rounds;
  /** What the scopes around it keep for later, by site id. */
  readonly held: Readonly<Record<number, Ref>>;
  /** Whether earlier work may be stored. While it is false, nothing is read before a step. */
  readonly replay: boolean;
  readonly errand?: Errand;
}

/** Some lanes that work on a list side by side. */
export interface Wave {
  /** Sorts after the ids of the list's earlier waves. */
  readonly id: string;
  /** Refers to the `Work` that they share. */
  readonly work: Ref;
  /** How many lanes run at once, and how many there are. The rest relieve those whose history is filling. */
  readonly lanes: number;
  readonly total: number;
  /** The most that could run at once, were there work to pay for them. */
  readonly mostLanes: number;
  /** The fewest that can work on as many items at once as the list allows. */
  readonly leastLanes: number;
  /** For all the lanes together: the most items that are started and unfinished, and that are being worked on. */
  readonly width: number;
  readonly atOnce: number;
  /** For each lane: the history events that it may use, and the most that its carry may take in a state. */
  readonly events: number;
  readonly inlineBytes: number;
  /** How many more items may fail. */
  readonly tolerance: number;
  /** After this time no item is started. */
  readonly until?: number;
  /** After a crash, every call is announced, so that the next crash can be attributed. */
  readonly careful?: boolean;
  readonly inMapRun: boolean;
}

/** A lane between two invocations. It is also the lane's report, once it has ended. */
export interface Lane {
  readonly number: number;
  /** An upper bound of the history events that it has used. */
  readonly events: number;
  /** Refers to its `Carry`. */
  readonly carry?: Ref;
  /** It ended because Lambda had no concurrency to spare. */
  readonly throttled?: true;
  /** It has failed the list, but lets the other lanes end by themselves. */
  readonly failed?: true;
}

/** A value between states: a reference, or the results of the branches of the fan-out with this id. */
export type Passed = Ref | { readonly of: number; readonly parts: readonly Passed[] };

/** A relay between two invocations. */
export interface RelayData {
  readonly site: number;
  /** Refers to its `RelayCarry`. */
  readonly carry?: Ref;
  /** The history events that it may still use in this execution. */
  readonly events: number;
  /** Where it goes when its errands are back. */
  readonly back?: number;
  /** In a leg, whether that has just begun. After a Map of legs, "ended", with the number that had ended before it. */
  readonly leg?: "new" | "running" | "ended";
  readonly legsBefore?: number;
}

/** What an op tells the states after it. */
export interface Directions {
  /** The index of the next Choice's target. */
  route?: number;
  /** Seconds for the next Wait. */
  wait?: number;
  /** The input of a `task`. */
  plain?: Json;
  /** The next wave of a list. */
  wave?: Wave;
  lanes?: readonly Lane[];
  /** A relay, with its next errands, or one element for each of its next legs. */
  relay?: RelayData;
  dispatches?: readonly Dispatch[];
  legs?: readonly number[];
}

/** What a catcher adds to the input of the state that failed. */
export interface Caught {
  readonly crash?: ReportedError;
  /** The index of that state among the plan's Tasks, when it was entered, and the redrive count then. */
  readonly crashedIn?: number;
  readonly entered?: string;
  readonly asOf?: number;
}

/** The data that passes from state to state. */
export interface StateData extends Readonly<Directions>, Caught {
  readonly position: SavedPosition;
  readonly value: Passed;
  /** The result of a callback or task. */
  readonly reply?: Json;
  /** How the lanes of a wave ended. LocalStack gives null for one that failed. */
  readonly reports?: readonly (Lane | null)[];
  /** How the errands of a relay ended. */
  readonly returns?: readonly Return[];
  /** Set once a Lambda has died after its stage had finished. */
  readonly diedAfterStage?: boolean;
}

/** An errand on its way out: where it goes, and what it changes in its lane's position. */
export interface Dispatch {
  readonly route: number;
  readonly value: Ref;
  readonly position: Partial<SavedPosition>;
}

/** An errand on its way back. */
export interface Return {
  readonly value: Ref;
  readonly errand: Errand;
}

/** The data that passes from state to state in a lane. */
export interface LaneData extends Pick<Readonly<Directions>, "route" | "wait">, Caught {
  readonly position: SavedPosition;
  readonly wave: Wave;
  readonly lane: Lane;
  readonly dispatches?: readonly Dispatch[];
  readonly returns?: readonly Return[];
}

/** What the first state knows. */
export interface Start extends Settings {
  readonly input: Json;
  readonly execution: string;
  readonly name: string;
  readonly retentionSeconds?: number;
  /** Identifies the code that maps, tests and keys run on. Without it, every resume is checked. */
  readonly code?: string;
}

/** The payload of an invocation. */
export type Invocation = {
  /** An index into the plan's Tasks. */
  readonly task: number;
  readonly shape: string;
  readonly retries: number;
  readonly redrives: number;
  readonly token?: string;
  /** The control function is only to leave the token, with which the Task is tried again. */
  readonly inLine?: true;
} & ({ readonly start: Start } | { readonly state: StateData | LaneData });

/** The targets of the Choice before a callback or task. An errand that fails takes `skip` too. */
export const ROUTE = { skip: 0, work: 1 } as const;

/** The targets of a list's Choice. `solo` runs the first lane with no Map, and also lies on the way to the Choice. */
export const LIST_ROUTE = { skip: ROUTE.skip, inline: 1, control: 2, solo: 3, distributed: 4 } as const;

/** The environment variable with a stage's timeout in milliseconds, if its function's is longer. */
export const TIMEOUT_VARIABLE = "STEPLINE_TIMEOUT_MS";

/** The comment of the state that watches a run. Its timeout is a deadline for all of the run, and not for an answer. */
export const WATCH_COMMENT = "Ends the run when it is stopped or its time is up";

/** The comment of a state that waits to be woken. Its timeout is only a reason to look again, and nobody waits for that. */
export const ASLEEP_COMMENT = "Waits to be woken, and looks again once a day";
export const ASLEEP_SECONDS = 86_400;
