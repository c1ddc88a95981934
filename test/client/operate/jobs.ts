import { each, eachPar, job, stage } from "stepline";

export type Row = { id: number; amount: unknown; note?: string };

const PADDING = "x".repeat(300);

export const read = stage("read", (rows: Row[]) => rows.map((row) => ({ note: PADDING, ...row })));

export const parse = stage("parse", ({ id, amount }: Row, { log, attempt, config }) => {
  console.log("parsing", id);
  log("parsed", { id });
  if (amount === null) throw new TypeError(`Row ${id} has no amount`);
  if (typeof amount === "string") throw new RangeError(`Unknown currency "${amount}"`);
  return { amount: amount as number, attempt, config };
});

export const total = stage("total", ({ sum }: { sum: number; padding: string }) => {
  if (sum < 0) throw new Error(`The sum ${sum} is negative`);
  return { sum, at: new Date(0) };
});

export const summed = (rows: { amount: number }[]) => ({
  padding: PADDING,
  sum: rows.reduce((n, r) => n + r.amount, 0),
});

export const orders = job("orders", read.pipe(each(parse)).map(summed).pipe(total));

const call = stage("call", (message: string) => {
  throw Object.assign(new Error(message), { authorization: "secret" });
});
const report = stage("report", (_: object) => "reported");
const handled = call.onFailure((error) => ({ padding: PADDING, error })).pipe(report);

export const nested = job("nested", each(each(handled)));

const range = stage("range", (length: number) => Array.from({ length }, (_, n) => ({ n, name: `item-${n}` })));
const check = stage("check", ({ n }: { n: number }, { attempt }) => {
  if (n % 500 === 7 && attempt === 1) throw Object.assign(new Error("Busy"), { name: "Busy" });
  if (n % 400 === 9 && !process.env.FIXED) throw new RangeError(`Item ${n} is out of range`);
  return n;
});
const double = stage("double", ({ n }: { n: number }) => n * 2);
const body = check
  .withRetry({ on: ["Busy"], initialDelayMs: 1 })
  .map((n) => ({ n }))
  .pipe(double);

export const long = job(
  "long",
  range.pipe(eachPar(500, body, { tolerate: { count: 100 } })).map(({ succeeded }) => succeeded.length),
);
