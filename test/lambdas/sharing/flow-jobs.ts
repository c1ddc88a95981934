import { eachPar, job, limit, loop, type Pipeline, pass, poll, previous, saga, stage, waitFor } from "stepline";

export const HOUR_MS = 3_600_000;

interface Input {
  readonly shape: string;
  readonly id?: string;
}

const now = (_: unknown) => Date.now();
const hourly = { limits: [limit("hourly", { calls: 1, perMs: HOUR_MS })] };
const lone = stage("lone", now, { limits: [limit("lone", { atOnce: 1 })] });
const take = stage("take", now, hourly);
const counted = stage("counted", (n: number) => n + 1, hourly);
const giveBack = stage("giveBack", now, hourly);
const work = stage("work", (n: number) => n + 1);
const paid = waitFor<number, number>("paid", { key: (n, { runId }) => `${runId}/${n}`, timeoutMs: 24 * HOUR_MS });
const oneMinute = { maxAttempts: 2, initialDelayMs: 1000, jitter: false, deadlineMs: 60_000 };
const is = (name: string) => (input: Input) => input.shape === name;
const zero = pass<unknown>().map(() => 0);
const handled = work.onFailure((_error, _context, n) => n + 1);

export const flows = job(
  "flows",
  pass<Input>()
    .if(is("lone"))
    .do(lone)
    .elseIf(is("lone loop"))
    .do(loop(lone, { until: () => true }))
    .elseIf(is("retried in a loop"))
    .do(loop(take.withRetry(oneMinute), { until: () => true }))
    .elseIf(is("retried saga"))
    .do(saga(take.undo(work)).withRetry(oneMinute))
    .elseIf(is("retried loop"))
    .do(zero.pipe(loop(counted, { until: (n) => n === 3 }), work).withRetry(oneMinute))
    .elseIf(is("retried twins"))
    .do(take.pipe(take, work).withRetry(oneMinute))
    .elseIf(is("loops in a list"))
    .do(zero.map(() => [1, 2]).pipe(eachPar(2, loop(take.withRetry(oneMinute), { until: () => true }))))
    .elseIf(is("signals"))
    .do(zero.pipe(loop(paid, { until: (n) => n === 2 })))
    .elseIf(is("absorbing"))
    .do(
      zero.pipe(
        saga(
          loop(handled, { until: (n) => n === 3 })
            .undo(giveBack)
            .pipe(handled),
        ),
        saga(work.undo(giveBack)).onFailure(() => 0),
      ),
    )
    .else(saga(take.undo(giveBack).pipe(zero, paid))),
);

export const turns = job(
  "turns",
  previous<number>()
    .map((n = 0) => n)
    .pipe(saga(work.undo(giveBack).pipe(paid))),
  {
    concurrency: { limit: 1, key: (input: Input) => input.id ?? "" },
    timeoutMs: 2 * HOUR_MS,
  },
);

export const polling = job(
  "polling",
  poll(take, { until: (time) => time === 0, everyMs: 60_000, timeoutMs: 39 * HOUR_MS }),
);
export const many = job(
  "many",
  Array.from({ length: 24 }).reduce<Pipeline<unknown, number>>((all) => all.pipe(take), take),
);
