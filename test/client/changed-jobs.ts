import { job } from "stepline";
import { count, double, five, triple } from "./jobs.ts";

export const shortened = job("straight", five.pipe(double, double));
export const regrouped = job("group", five.withRetry().pipe(double.pipe(triple).withRetry({ maxAttempts: 2 }), count));
export const ungrouped = job("longGroup", five.pipe(double, triple, count));
