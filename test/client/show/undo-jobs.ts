import { each, eachPar, job, loop, paginate, saga, stage, withResource } from "stepline";

// Few functions, since each takes a process.
const step = (name: string) => stage(name, (value: unknown) => value);
const [hold, ship, load, close] = ["hold", "ship", "load", "close"].map(step);
const unhold = stage("unhold", (_: unknown, { idempotencyKey }) => idempotencyKey);
const held = hold.undo(unhold);
const rows = load.map((value) => value as string[]);
const pages = stage("page", (all: string[][]) => ({ page: all[0], next: all.length > 1 ? all.slice(1) : undefined }));

export const listed = job("listed", saga(rows.pipe(each(held), ship)));
export const parallel = job("parallel", saga(eachPar(8, held).pipe(ship)));
export const long = job("long", parallel.pipeline);
export const nested = job("nested", saga(each(eachPar(2, held)).pipe(ship)));
export const paged = job("paged", saga(paginate(pages, each(held)).pipe(ship)));
export const resource = job("resource", saga(withResource(rows, each(held).pipe(ship), close)));
export const released = job("released", withResource(rows, each(saga(held)).pipe(ship), close));
export const retried = job("retried", saga(each(hold.undo(unhold.withRetry({ initialDelayMs: 1 }))).pipe(ship)));
export const apiece = job("apiece", paginate(pages, each(saga(held.pipe(ship)))));
export const single = job("single", saga(held.pipe(ship)));
export const redone = job("redone", single.pipeline);
const counted = held.map((count) => Number(count) + 1);
export const looped = job("looped", saga(load.map(Number).pipe(loop(counted, { until: (count) => count >= 3 }), ship)));
