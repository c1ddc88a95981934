import { allPar, callback, constant, each, eachPar, ifConfig, job, poll, sleep, stage } from "stepline";

export const five = stage("five", () => 5);
export const double = stage("double", (n: number) => n * 2);
export const triple = stage("triple", (n: number) => n * 3);
const range = stage("range", (length: number) => Array.from({ length }, (_, index) => index));
const sum = stage("sum", (list: number[]) => list.reduce((a, b) => a + b, 0));
export const count = stage("count", (_: number, { attempt }) => attempt);
const even = stage("even", (n: number) => {
  if (n % 2) throw Object.assign(new RangeError(`${n} is odd`), { authorization: "Bearer hunter2" });
  return n;
});

export const straight = job("straight", five.pipe(double, triple, double));
export const group = job("group", five.pipe(double.pipe(triple).withRetry({ maxAttempts: 2 }), count));
export const branching = job(
  "branching",
  five
    .if((n) => n > 9)
    .do(double)
    .else(triple)
    .pipe(sleep(3_600_000), count),
);
export const parallel = job("parallel", five.pipe(allPar(double, triple)));
export const recovered = job(
  "recovered",
  five.pipe(
    even.onFailure((error) => error),
    stage("name", (e: unknown) => `${e}`),
  ),
);
export const list = job("list", range.pipe(eachPar(2, even.orElse(constant(0)).pipe(double)), sum));
export const distributed = job("distributed", range.pipe(eachPar(41, double, { perLambda: 1 }), sum));
export const guarded = job("guarded", five.pipe(double.orElse(triple), count));
export const nested = job("nested", range.pipe(each(range.pipe(each(double.withRetry({ maxAttempts: 2 }))))));
const lenient = range.pipe(eachPar(1, even, { tolerate: { count: 1 } }));
export const tolerant = job("tolerant", lenient.pipe(stage("report", () => "sent")));
export const tolerantTwice = job("tolerantTwice", eachPar(1, lenient, { tolerate: { count: 1 } }));
export const polling = job(
  "polling",
  five.pipe(poll(count, { until: (n) => n > 2, everyMs: 1000, timeoutMs: 60_000 })),
);
export const longPolling = job(
  "longPolling",
  five.pipe(poll(count, { until: (n) => n > 32, everyMs: 60_000, timeoutMs: 29.5 * 60_000 })),
);
export const asking = job("asking", five.pipe(callback("approve", () => {}, { timeoutMs: 60_000 })));
const patient = callback("approve", (_: number) => {}, { timeoutMs: 86_400_000 });
export const askingLong = job("askingLong", patient);
export const askingEach = job("askingEach", range.pipe(eachPar(2, patient)));
export const large = job(
  "large",
  stage("echo", (text: string) => text),
);
export const badMap = job("badMap", five.map((): number => JSON.parse("{")).pipe(double));
export const configured = job(
  "configured",
  five.pipe(
    ifConfig<{ mode: { fast: boolean } }>(({ mode }) => mode.fast)
      .do(double)
      .else(triple),
  ),
);
export const longGroup = job("longGroup", five.pipe(double, triple).withRetry({ maxAttempts: 2 }).pipe(count));
