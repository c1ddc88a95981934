import { job } from "stepline";
import { count, double, five, triple } from "./jobs.ts";

export const wrapped = job(
  "longGroup",
  five.pipe(double, triple).withRetry({ maxAttempts: 2 }).pipe(count).withRetry({ maxAttempts: 2 }),
);
