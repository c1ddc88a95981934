/** Any JSON value. In a definition, a string inside it may be a `{% ... %}` expression. */
export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** The fields that produce a state's output and variables. */
export interface Effects {
  readonly Output?: Json;
  readonly Assign?: { [name: string]: Json };
  readonly Next?: string;
}

/** One entry of `Retry`. */
export interface Retrier {
  readonly ErrorEquals: readonly string[];
  readonly MaxAttempts?: number;
  readonly IntervalSeconds?: number;
  readonly BackoffRate?: number;
  readonly MaxDelaySeconds?: number;
  readonly JitterStrategy?: "NONE" | "FULL";
}

interface Common extends Effects {
  readonly QueryLanguage?: string;
  readonly End?: boolean;
  readonly Retry?: readonly Retrier[];
  readonly Catch?: readonly (Effects & { readonly ErrorEquals: readonly string[] })[];
}

/** A Task that invokes a Lambda function. */
export interface TaskState extends Common {
  readonly Type: "Task";
  readonly Resource: string;
  readonly Arguments?: Json;
  readonly Comment?: string;
  readonly TimeoutSeconds?: Json;
}

/** A Parallel state. */
export interface ParallelState extends Common {
  readonly Type: "Parallel";
  readonly Arguments?: Json;
  readonly Branches: readonly Graph[];
}

/** An inline or Distributed Map. */
export interface MapState extends Common {
  readonly Type: "Map";
  readonly Items?: Json;
  readonly ItemSelector?: Json;
  readonly MaxConcurrency?: Json;
  readonly Label?: string;
  readonly ItemProcessor: Graph & {
    readonly ProcessorConfig?: { readonly Mode?: string; readonly ExecutionType?: string };
  };
}

/** A Choice state. Its own `Output` and `Assign` belong to `Default`. */
export interface ChoiceState extends Common {
  readonly Type: "Choice";
  readonly Choices: readonly (Effects & { readonly Condition: Json })[];
  readonly Default?: string;
}

/** Every state that the runner implements. */
export type State =
  | TaskState
  | ParallelState
  | MapState
  | ChoiceState
  | (Common & { readonly Type: "Pass" | "Succeed" })
  | (Common & { readonly Type: "Wait"; readonly Seconds: Json })
  | (Common & { readonly Type: "Fail"; readonly Error?: Json; readonly Cause?: Json });

/** A machine's states, or those of a branch or a Map's body. */
export interface Graph {
  readonly StartAt: string;
  readonly States: Readonly<Record<string, State>>;
}

/** A whole definition. */
export interface Definition extends Graph {
  readonly QueryLanguage?: string;
  readonly TimeoutSeconds?: number;
}

/** A machine whose definition has passed `validateDefinition`. */
export interface Machine {
  readonly arn: string;
  readonly name: string;
  readonly type: "STANDARD" | "EXPRESS";
  readonly definition: Definition;
}

/** The resource of a Task that waits for the function's result. */
export const INVOKE = "arn:aws:states:::lambda:invoke";

/** The resource of a Task that waits for somebody to answer its token. */
export const INVOKE_WITH_TOKEN = `${INVOKE}.waitForTaskToken`;

/** Whether the Map runs its items as child executions. */
export function isDistributed(state: MapState): boolean {
  return state.ItemProcessor.ProcessorConfig?.Mode === "DISTRIBUTED";
}
