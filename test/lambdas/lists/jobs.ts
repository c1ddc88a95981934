import { allPar, each, eachPar, job, pass, poll, sequence, sleep } from "stepline";
import { router } from "../../suite/router.ts";
import {
  approve,
  brief,
  count,
  download,
  first,
  last,
  longest,
  measure,
  outside,
  reuse,
  reuseLater,
  small,
  work,
} from "./stages.ts";

/** The pipelines of each shared deployment, by the name of its job. */
export const PIPELINES = {};

function shared(name: string, pipelines) {
  PIPELINES[name] = Object.keys(pipelines);
  return router(name, Object.values(pipelines));
}

const range = (length: number) => Array.from({ length }, (_, index) => index);
const key = ({ id }) => id;
const named = (step) => step.onFailure((error) => error.name);
const beside = (step) => allPar(step, last).map(([result]) => result);

export const short = job("short", eachPar(20, work));
export const broad = job("broad", eachPar(1000, work));

export const sharing = shared("sharing", {
  one: eachPar(20, work),
  capped: eachPar(6, work, { perLambda: 2 }),
  two: eachPar(2, first.pipe(last)),
  ahead: eachPar(2, first.pipe(last), { ahead: 8 }),
  forked: eachPar(10, allPar(first, last)),
  twins: eachPar(2, allPar(work, work)),
  reused: eachPar(
    4,
    reuse.map(({ n }) => n),
  ),
  reusedLater: eachPar(
    4,
    reuseLater.map(({ n }) => n),
  ),
  handled: eachPar(4, named(work)),
  nested: eachPar(3, eachPar(2, work)),
});

export const sizes = shared("sizes", {
  one: eachPar(8, work),
  chained: eachPar(8, work.pipe(last)),
  hungry: eachPar(8, small),
  large: eachPar(2, download.pipe(measure)),
  timed: each(brief),
  timedTogether: eachPar(3, brief),
});

const places = (step) => ({
  [`${step.node.name} solo`]: eachPar(4, named(step)),
  [`${step.node.name} lane`]: eachPar(4, first.pipe(named(step)), { perLambda: 2 }),
  [`${step.node.name} errand`]: eachPar(4, beside(named(step))),
});

export const crashes = shared("crashes", {
  ...places(work),
  ...places(small),
  ...places(brief),
  retried: eachPar(4, named(work.withRetry({ maxAttempts: 2, initialDelayMs: 0 }))),
  twins: eachPar(
    2,
    pass()
      .map((order) => order)
      .pipe(
        allPar(
          named(work),
          named(
            pass()
              .map(() => ({ waitMs: 100 }))
              .pipe(work),
          ),
        ),
      ),
  ),
  unhandled: eachPar(4, work),
});

export const tolerant = shared("tolerant", {
  count: eachPar(4, work, { tolerate: { count: 2 } }),
  percent: eachPar(4, work, { tolerate: { percent: 10 } }),
  lanes: eachPar(4, first.pipe(work), { tolerate: { count: 3 }, perLambda: 1 }),
  nested: eachPar(2, each(work, { tolerate: { count: 1 } }), { tolerate: { count: 1 } }),
  keyed: eachPar(4, work, { key }),
  summed: first.pipe(eachPar(4, work.pipe(count), { tolerate: { count: 5 }, key }), last),
  handled: eachPar(
    4,
    work.onFailure((error, _context, input) => `${error.name} for ${input}`),
  ).pipe(last),
  deep: eachPar(2, each(work, { tolerate: { count: 5 } }).pipe(count)).pipe(last),
});

const polled = (rounds: number) => poll(count, { until: (n) => n === rounds, everyMs: 10_000, timeoutMs: 86_400_000 });

export const histories = shared("histories", {
  long: each(first.pipe(last)),
  // The pauses that no item takes make the list expect to fill several histories.
  relieved: eachPar(
    2,
    first
      .if((n) => n < 0)
      .do(sequence(...range(60).map(() => sleep(1))))
      .else(last),
    { perLambda: 1 },
  ),
  polls: each(polled(1400).pipe(last)),
  inner: eachPar(41, each(first.pipe(last))),
  wide: eachPar(41, eachPar(41, work, { perLambda: 1 })),
});

export const shapes = shared("shapes", {
  solo: eachPar(4, work),
  lanes: eachPar(4, first.pipe(work), { perLambda: 2 }),
  mapRun: eachPar(41, work, { perLambda: 1 }),
  errands: eachPar(4, beside(work)),
  inner: eachPar(4, pass().map(range).pipe(eachPar(2, work))),
  innerLanes: eachPar(
    4,
    pass()
      .map(range)
      .pipe(eachPar(2, work, { perLambda: 1 })),
  ),
  sleepers: eachPar(4, first.pipe(sleep(60_000), work)),
  tolerant: eachPar(4, first.pipe(work), { perLambda: 2, tolerate: { count: 1 } }),
});

export const awaiting = shared("awaiting", {
  callbacks: eachPar(30, approve),
  tasks: eachPar(30, outside),
  inner: eachPar(30, each(work)),
  innerLanes: eachPar(30, eachPar(2, work, { perLambda: 1 })),
  lanes: eachPar(200, work, { perLambda: 1 }),
  errands: eachPar(30, beside(work), { perLambda: 1 }),
  solo: eachPar(200, work),
});

export const timeouts = shared("timeouts", {
  listed: each(brief),
  alone: brief,
  handled: named(brief.withRetry({ maxAttempts: 2, initialDelayMs: 0 })),
  longest: each(longest),
});
