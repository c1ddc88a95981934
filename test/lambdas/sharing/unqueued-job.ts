import { job, pass, stage } from "stepline";

const same = (input: unknown) => input;

export const unqueued = job("sync", stage("enter", same).pipe(stage("leave", same)));
export const plainCheckout = job("checkout", pass());
