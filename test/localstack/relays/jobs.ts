import { allPar, callback, eachPar, job, loop, pass, poll, previous, saga, sleep, task } from "stepline";
import { approval, echo, inc, mix, picky } from "../../suite/stages.ts";

// What this poll might take leaves the loop almost none of the run's own history.
const greedy = poll(pass<number>(), { until: () => true, everyMs: 1000, timeoutMs: 1_640_000 });
const round = inc
  .map((n) => [n])
  .pipe(eachPar(2, echo))
  .map(([n]) => n);

export const legs = job("legs", greedy.pipe(loop(round, { until: (n) => n % 10 === 0 }), picky));
export const stopped = job("stopped", saga(inc.undo(echo).pipe(approval)));
const ticking = loop(inc.pipe(sleep(1000)), { until: () => false });
export const outwaiting = job("outwaiting", saga(allPar(task<number, number>("slow").undo(echo), ticking)));
// Its first stage must have started by then, cold and on a busy machine.
export const late = job("late", saga(inc.undo(echo).pipe(sleep(600_000))), { timeoutMs: 20_000 });
export const plainlyLate = job("plainlyLate", sleep(600_000), { timeoutMs: 2000 });
export const racing = job(
  "racing",
  saga(
    allPar(
      mix.undo(echo).pipe(approval),
      callback<number, number>("verdict", () => {}, { timeoutMs: 120_000 }).pipe(picky),
    ),
  ),
);
export const summing = job(
  "summing",
  allPar(pass<number>(), previous<number>()).map(([n, before]) => n + (before ?? 0)),
);
export const abandoning = job("abandoning", mix.pipe(saga(inc.undo(echo).pipe(approval))));
