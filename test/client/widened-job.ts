import { job } from "stepline";
import { count, double, five, triple } from "./jobs.ts";

export const widened = job("longGroup", five.pipe(double, triple, count).withRetry({ maxAttempts: 2 }));
