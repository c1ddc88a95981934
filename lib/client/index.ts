export { type AwsClients, type AwsSettings, createClients } from "../store/aws.ts";
export type { Acceptance, ProblemReason, ResumeProblem, RunStatus } from "../store/runs.ts";
export { type DryRunOptions, JobClient, type ResumeOptions, type UnlessStoppedOptions } from "./client.ts";
export type { Connection, Deployment } from "./deployment.ts";
export type * from "./detail.ts";
export type { GetOptions, Values, WholeValue } from "./operate/get.ts";
export type { Invocation, InvokeOptions } from "./operate/invoke.ts";
export type { ItemRow, ItemsOptions, ItemsPage } from "./operate/items.ts";
export type { ErrorKind } from "./operate/kinds.ts";
export type { LogLine, LogsOptions, LogsPage } from "./operate/logs.ts";
export type {
  PlannedRun,
  PlanOptions,
  ResumeManyOptions,
  ResumeResult,
  ResumeSummary,
  RunsConfig,
  RunsPlan,
} from "./operate/many.ts";
export type { Failures, FailuresOptions, RunFilter, RunSelection } from "./operate/selection.ts";
export type { JobStatus, StepStatuses } from "./operate/status.ts";
export type { RunError, RunOutcome } from "./outcome.ts";
export type { ResumePreview, StepPreview } from "./preview.ts";
export { Refusal, type RefusalCode } from "./refusal.ts";
export type { ReplyOptions, ReplyResult } from "./reply.ts";
export { type ReportOptions, renderReport } from "./report/index.ts";
export type { RunsOptions, RunsPage } from "./runs.ts";
export type { BackfillOptions, BackfillSummary } from "./schedule/backfill.ts";
export type { CatchUpOptions, CatchUpSummary } from "./schedule/catch-up.ts";
export type { Slot, SlotResult } from "./schedule/slot.ts";
export type { SignalResult } from "./sharing/signal.ts";
export type { ShowOptions } from "./show/index.ts";
export { type ConnectOptions, connect } from "./stack.ts";
export type { Started, StartOptions } from "./start.ts";
export type { StopOptions } from "./stop.ts";
export type { ExecutionUsage } from "./usage.ts";
export { describeWait, isUnderWay, SHOWN_STATUSES } from "./waiting.ts";
