import { eachPar, job, stage } from "stepline";

const check = stage("check", (n: number) => {
  if (n < 0) throw new RangeError(`${n} is negative`);
  return n;
});
const tolerate = { count: 10 };
const same = (value: unknown) => value;
const load = stage("load", same);

/** Each row is a list of numbers. -1 is handled, -2 is tolerated, and -3 fails its whole row, which is tolerated too. */
export const nested = job(
  "nested",
  eachPar(
    2,
    eachPar(
      3,
      check.onFailure((error, _context, n) => (n === -1 ? 0 : Promise.reject(error))),
      { tolerate },
    ).map((row) => (row.failed.some(({ input }) => input === -3) ? Promise.reject(new Error("bad row")) : row)),
    { tolerate },
  ).pipe(load),
);

export const retried = job(
  "retried",
  stage("fetch", same)
    .orElse(stage("mirror", same).onFailure(() => "cached"))
    .pipe(load)
    .withRetry({ maxAttempts: 2 }),
);

export const plain = job("plain", eachPar(2, check));
