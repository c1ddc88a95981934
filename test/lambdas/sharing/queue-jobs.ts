import { allPar, each, job, loop, saga, sleep, stage } from "stepline";
import { z } from "zod";

const order = z.object({ customer: z.string().toLowerCase(), items: z.array(z.number()).default([]) });

const enter = stage("enter", (input: z.output<typeof order>) => input);
const leave = stage("leave", (input: z.output<typeof order>) => input);
const line = stage("line", (n: number) => n);
const byCustomer = { input: order, concurrency: { limit: 1, key: ({ customer }) => customer } };

export const sync = job("sync", enter.pipe(leave), byCustomer);
export const lines = job("lines", enter.map(({ items }) => items).pipe(each(line)), byCustomer);
export const rounds = job("rounds", loop(enter, { until: () => true }), byCustomer);
export const sagas = job("sagas", leave.map(({ items }) => items).pipe(each(saga(line))), byCustomer);
export const forked = job("forked", allPar(enter, leave, leave.map(({ items }) => items).pipe(each(line))), byCustomer);
export const two = job("two", enter.pipe(sleep(3 * 24 * 3_600_000), leave), { concurrency: { limit: 2 } });
