export { type AwsRequest, type AwsResponse, type Clock, faults, type Intercept } from "../cloud/index.ts";
export type { Checkpoint } from "./checkpoints.ts";
export type { Fault, FaultOptions, Replacement, StepCall } from "./script.ts";
export { type DeployOptions, type TestJob, type TestOptions, testJob } from "./test-job.ts";
