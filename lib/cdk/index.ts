export { JobMachine } from "./job-machine.ts";
export type {
  FunctionSettings,
  JobMachineOptions,
  JobMachineProps,
  OnEventOptions,
  SignalOnOptions,
  TaskFill,
  UpstreamJob,
} from "./props.ts";
export type { BehindAlarmOptions } from "./schedule.ts";
export { JobTable, type JobTableProps } from "./storage.ts";
