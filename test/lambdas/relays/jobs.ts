import {
  allPar,
  callback,
  eachPar,
  job,
  limit,
  loop,
  paginate,
  pass,
  poll,
  previous,
  sleepUntil,
  stage,
} from "stepline";

const count = stage("count", ([n, end]) => [n + 1, end]);
const copy = stage("copy", (value) => value);
const untilEnd = { until: ([n, end]) => n >= end, maxRounds: 1_000_000 };
const attempts = stage("attempts", (_, { attempt }) => attempt);

export const counting = job("counting", loop(count, untilEnd));
export const hopping = job("hopping", loop(count.pipe(copy), untilEnd));
export const edited = job("hopping", loop(count, untilEnd));
export const hoppingItems = job("hoppingItems", eachPar(2, loop(count.pipe(copy), untilEnd)));
export const polling = job(
  "polling",
  poll(attempts, { until: (n) => n >= 3000, everyMs: 10_000, timeoutMs: 86_400_000 }),
);

const list = stage("list", ([from, end, size]) => ({
  page: Array.from({ length: Math.min(size, end - from) }, (_, at) => `exports/2027/01/part-${from + at}.parquet`),
  next: from + size < end ? [from + size, end, size] : null,
}));
const measure = stage("measure", (key: string) => key.length);
export const listing = job(
  "listing",
  paginate(
    list,
    eachPar(50, measure).map(({ length }) => length),
  ).map((counts) => counts.reduce((a, b) => a + b)),
);

export const asked = job("asked", copy.withRetry({ maxAttempts: 3, retryAfterMs: (error) => error.seconds * 1000 }));
export const dated = job("dated", sleepUntil((date: Date) => date).pipe(copy));
export const marking = job(
  "marking",
  stage("advance", (step: number, _, { before }) => (before ?? 0) + step, { needs: { before: previous<number>() } }),
  { concurrency: { limit: 5, key: (step) => (step < 0 ? "down" : "up") } },
);
export const tallying = job("tallying", marking.pipeline, { concurrency: { limit: 1 } });
export const unmarked = job("marking", pass<number>(), { concurrency: { limit: 5, key: () => "up" } });

const unanswered = callback("unanswered", () => {}, { timeoutMs: 86_400_000 });
export const racing = job(
  "racing",
  loop(
    allPar(unanswered, copy).map(([, value]) => value),
    untilEnd,
  ),
);

const slow = limit("slow", { calls: 2, perMs: 3_600_000 });
export const paced = job(
  "paced",
  loop(
    stage("paced", ([n, end]) => [n + 1, end], { limits: [slow] }),
    untilEnd,
  ),
);

const spoil = stage("spoil", (rows: number[]) => {
  rows.length = 0;
  throw new Error("spoiled");
});
export const spoiling = job(
  "spoiling",
  loop(
    spoil.onFailure((_error, _context, rows) => rows),
    { until: () => true },
  ),
);

export const dying = job(
  "dying",
  loop(
    count.map(([n, end]) => (n === 2 ? process.exit(1) : [n, end])),
    untilEnd,
  ),
);
