import { all, each, eachPar, either, job, left, pass, right, sequence, stage, task } from "stepline";

const range = stage("range", (length: number) => Array.from({ length }, (_, index) => index));
const kibibyte = stage("kibibyte", (n: number) => String(n).padEnd(1024, "."));
const double = stage("double", (n: number) => n * 2);
const text = stage("text", (bytes: number) => "x".repeat(bytes));
const measure = stage("measure", (value: string) => value.length);
const parse = stage("parse", (n: number) => (n % 3000 === 0 ? left(n) : right(n)));
const quarantine = stage("quarantine", () => "quarantined");
const load = stage("load", () => "loaded");

export const wide = job("wide", range.pipe(eachPar(10, kibibyte)));
export const sorted = job("sorted", range.pipe(eachPar(20, parse.pipe(either(quarantine, load)))));
export const long = job("long", range.pipe(eachPar(20, double)));
export const nested = job(
  "nested",
  range.map((list) => list.map(() => 4000)).pipe(each(range.pipe(eachPar(2, double)))),
);
export const large = job("large", text.pipe(measure));
export const joined = job(
  "joined",
  all(text, text)
    .map(([a]) => a)
    .pipe(measure),
);
export const largeItems = job("largeItems", eachPar(2, text));
export const oversized = job("oversized", task<number, string>("fetch").orElse(text));
export const crowd = job("crowd", range.pipe(eachPar(45, double)));

const crowded = all(...Array.from({ length: 12 }, () => sequence(text, pass().pipe(text)).orElse(text)));
export const everythingAtOnce = job(
  "everythingAtOnce",
  sequence(all(crowded, crowded), range.pipe(eachPar(1000, double, { perLambda: 1 }))),
);
