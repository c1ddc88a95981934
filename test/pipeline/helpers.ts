import {
  all,
  allPar,
  callback,
  constant,
  each,
  eachPar,
  either,
  ifConfig,
  pair,
  poll,
  right,
  sequence,
  sleep,
  stage,
  task,
} from "stepline";

export const five = stage("five", () => 5);
export const double = stage("double", (n: number) => n * 2);
export const triple = stage("triple", async (n: number) => n * 3);
export const sum = stage("sum", (numbers: readonly number[]) => numbers.reduce((a, b) => a + b, 0));

/** A stage that throws these errors, one a call, and after them gives the number of the attempt. */
export function failing(...errors: unknown[]) {
  const calls: number[] = [];
  const step = stage("flaky", (_: unknown, { attempt }) => {
    if (calls.push(Date.now()) <= errors.length) throw errors[calls.length - 1];
    return attempt;
  });
  return { step, calls };
}

/** A promise that the test settles. */
export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** A pipeline with every kind of node, in which `name` gives each piece of text. */
export function everyKind(name = (text: string) => text) {
  const step = (text: string) => stage(name(text), (_: unknown) => 1);
  const test = (text: string) => Object.defineProperty((_: unknown) => true, "name", { value: name(text) });
  return stage
    .extract(name("read"), () => [1])
    .withRetry({ on: [name("Throttled")] })
    .pipe(
      eachPar(4, step("parse").pipe(step("check")).withRetry({ maxAttempts: 5 })),
      allPar({ [name("one")]: each(step("count")), two: stage.transform(name("total"), () => 1).orElse(constant(0)) }),
    )
    .if(test("isEmpty"))
    .do(sequence(step("warn"), sleep(60_000)))
    .elseIf(test("isSmall"))
    .do(
      step("sort")
        .map(right)
        .pipe(either(step("reject"), step("accept")))
        .onFailure(test("giveUp")),
    )
    .else(all(step("a"), step("b")).pipe(pair(step("c"), task(name("glue")))))
    .tap(test("audit"))
    .pipe(
      poll(step("status"), { until: test("isReady"), everyMs: 30_000, timeoutMs: 3_600_000 }),
      ifConfig(test("isLive"))
        .do(callback(name("approve"), () => {}, { timeoutMs: 86_400_000 }))
        .else(step("skip")),
      stage.load(name("save"), () => {}),
    );
}
