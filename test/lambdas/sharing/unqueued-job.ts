import { job } from "stepline";
import { sync } from "./queue-jobs.ts";

export const unqueued = job("sync", sync.pipeline);
