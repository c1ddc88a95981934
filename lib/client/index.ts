export { type AwsClients, type AwsSettings, createClients } from "../store/aws.ts";
export type { RunStatus } from "../store/runs.ts";
export { JobClient, type ResumeOptions } from "./client.ts";
export type { Connection, Deployment } from "./deployment.ts";
export type {
  ExecutionDetail,
  FailedItem,
  ItemCounts,
  Preview,
  RunDetail,
  RunSummary,
  Span,
  StepDetail,
  StepStatus,
} from "./detail.ts";
export type { RunError, RunOutcome } from "./outcome.ts";
export { Refusal, type RefusalCode } from "./refusal.ts";
export type { ReplyOptions } from "./reply.ts";
export { type ReportOptions, renderReport } from "./report/index.ts";
export type { RunsOptions, RunsPage } from "./runs.ts";
export type { BackfillOptions, BackfillSummary } from "./schedule/backfill.ts";
export type { CatchUpOptions, CatchUpSummary } from "./schedule/catch-up.ts";
export type { Slot, SlotResult } from "./schedule/slot.ts";
export type { ShowOptions } from "./show/index.ts";
export { type ConnectOptions, connect } from "./stack.ts";
export type { Started, StartOptions } from "./start.ts";
export type { ExecutionUsage } from "./usage.ts";
