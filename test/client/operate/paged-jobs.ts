// Long lists whose journals have many small pages.
import { allPar, eachPar, job, stage } from "stepline";

const first = stage("first", (n: number) => n);
const second = stage("second", (n: number) => n + 1);
const spare = stage("spare", (n: number) => n);

const refuseSome = (n: number) => {
  if (n % 400 === 3 && !process.env.FIXED) throw new RangeError(`Item ${n} is out of range`);
  return n;
};

export const narrow = job("narrow", eachPar(8, first.pipe(second)));
export const apart = job("apart", eachPar(40, first, { perLambda: 2, tolerate: { count: 10 } }));
export const forked = job("forked", eachPar(50, allPar(first, second)));
export const guarded = job("guarded", eachPar(500, first.map(refuseSome).orElse(spare)));
