export type { If, IfBranches, IfConfigBranches, IfConfigTest, IfTest } from "./branches.ts";
export type { PollOptions } from "./combinators.ts";
export {
  all,
  allPar,
  constant,
  either,
  ifConfig,
  pair,
  pairPar,
  pass,
  poll,
  previous,
  runInput,
  sequence,
  sleep,
  sleepUntil,
} from "./combinators.ts";
export type { Concurrency } from "./concurrency.ts";
export type { Context, Log, MetricUnit, TimeWindow } from "./context.ts";
export type { DiagramOptions, StageInfo } from "./diagram/index.ts";
export { each, eachPar, type ListOptions, type TolerantListOptions } from "./each.ts";
export { type Effect, type EffectKind, type EffectOf, effects, type Result } from "./effects.ts";
export { type Either, type Left, left, type Right, right } from "./either.ts";
export type { ErrorSummary } from "./error-summary.ts";
export { type ErrorClass, type InnerError, StageError } from "./errors.ts";
export type { RunOptions, TaskFunctions } from "./frame.ts";
export { type Job, type JobOptions, job, type Schedule } from "./job.ts";
export { type Limit, type LimitOptions, limit } from "./limit.ts";
export type { ItemFailure, ListOutcome } from "./lists.ts";
export { type LoopOptions, loop, type Page, paginate, type RoundOptions } from "./loops.ts";
export type { Codec, Tolerance } from "./node.ts";
export type { Pipeline } from "./pipeline.ts";
export type { RetryOptions } from "./retry.ts";
export type { JobRunOptions } from "./run-job.ts";
export { saga, withResource } from "./sagas.ts";
export { type CallbackContext, type CallbackOptions, callback, type StageOptions, stage, task } from "./stage.ts";
export type { InputOf, NeedsOf, OutputOf, Step } from "./step.ts";
export type { Undone } from "./undoing.ts";
export { type WaitForOptions, waitFor } from "./wait-for.ts";
