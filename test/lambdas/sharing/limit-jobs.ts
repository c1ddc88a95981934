import { allPar, eachPar, job, limit, pass, poll, stage } from "stepline";

export const API = { calls: 50, perMs: 1000, atOnce: 5 };
export const MINUTE_MS = 60_000;
export const MONTH_MS = 30 * 86_400_000;

async function request(url: string): Promise<number> {
  const response = await fetch(url);
  await response.text();
  return response.status;
}

const get = stage("get", request, { limits: [limit("api", API)] });
export const crawl = job("crawl", eachPar(20, get));
export const single = job("single", get);
export const greedy = job("greedy", stage("get", request, { limits: [limit("api", { ...API, calls: 500 })] }));

const now = (_: unknown) => Date.now();
const slow = stage("slow", now, { limits: [limit("slow", { calls: 2, perMs: 10 * MINUTE_MS })] });
const lone = stage("lone", now, { limits: [limit("lone", { atOnce: 1 })] });
const free = stage("free", now);
const fiveSeconds = { maxAttempts: 2, initialDelayMs: 1000, jitter: false, deadlineMs: 5000 };
const is = (name: string) => (input: { shape: string }) => input.shape === name;
const items = pass<{ shape: string; items?: number }>().map(({ items = 0 }) =>
  Array.from({ length: items }, (_, n) => n),
);

const monthly = stage("monthly", now, { limits: [limit("monthly", { calls: 1, perMs: MONTH_MS })] });
export const patient = job("patient", monthly.pipe(monthly));

export const crowded = job("crowded", stage("first", now).pipe(lone.withRetry(fiveSeconds)));

const both = stage("both", now, { limits: [limit("lone", { atOnce: 1 }), limit("other", { atOnce: 1 })] });
export const torn = job(
  "torn",
  pass<string>()
    .if((name) => name === "both")
    .do(both)
    .else(lone),
);

export const shapes = job(
  "shapes",
  pass<{ shape: string; items?: number }>()
    .if(is("slow"))
    .do(slow.withRetry(fiveSeconds))
    .elseIf(is("slow items"))
    .do(items.pipe(eachPar(4, slow.withRetry(fiveSeconds))))
    .elseIf(is("slow errands"))
    .do(items.pipe(eachPar(4, allPar(slow.withRetry(fiveSeconds), free))))
    .elseIf(is("slow list"))
    .do(items.pipe(eachPar(4, slow).withRetry(fiveSeconds)))
    .elseIf(is("slow poll"))
    .do(poll(allPar(slow, free), { until: ([time]) => time === 0, everyMs: 1000, timeoutMs: 8000 }))
    .elseIf(is("lone"))
    .do(lone)
    .elseIf(is("lone errands"))
    .do(items.pipe(eachPar(4, allPar(lone, free))))
    .else(items.pipe(eachPar(4, lone))),
);
