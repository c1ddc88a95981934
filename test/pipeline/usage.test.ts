import {
  all,
  callback,
  each,
  eachPar,
  either,
  ifConfig,
  job,
  pair,
  poll,
  sequence,
  sleep,
  stage,
  task,
} from "stepline";
import { expect, test } from "vitest";
import { double, five } from "./helpers.ts";

/** What a JavaScript caller could pass. */
const bad = (value: unknown) => value as never;
const unfinished = five.if(Boolean).do(double);

test.each<[string, () => unknown]>([
  [
    "first argument is its name",
    () =>
      stage(
        bad(() => 1),
        bad(undefined),
      ),
  ],
  ['on one line: got " "', () => stage(" ", () => 1)],
  ['on one line: got "a\\nb"', () => task("a\nb")],
  ["1 to 200 characters", () => stage("x".repeat(201), () => 1)],
  ['Stage "s" needs a function, but got number', () => stage("s", bad(5))],
  ['"s" has no option "retries"', () => stage("s", () => 1, bad({ retries: 1 }))],
  ['"s" got null for options', () => stage("s", () => 1, bad(null))],
  ['input option of "s" must be a Standard Schema', () => stage("s", () => 1, { input: bad("string") })],
  ['output option of "s" must be a Standard Schema', () => task("s", { output: bad({}) })],
  ['codec of "s" needs two functions', () => stage("s", () => 1, { codec: bad({ encode: String }) })],
  ["pipe needs at least one", () => Reflect.apply(five.pipe, five, [])],
  ["got function. Wrap the function in stage(name, fn)", () => five.pipe(bad(String))],
  ["got undefined", () => either(double, bad(undefined))],
  ["Finish the branches", () => five.pipe(bad(unfinished))],
  ["Finish the branches", () => all(bad(unfinished))],
  ["all needs at least one", () => all({})],
  ["all takes stages and pipelines, but got null", () => all(bad(null))],
  ["got array. Spread it", () => all(bad([five, five]))],
  ["pair takes stages and pipelines, but got object", () => pair(bad({ five }))],
  ["sequence needs at least one", () => sequence()],
  ["each takes stages and pipelines", () => each(bad(String))],
  ["whole number of at least 1, but it is 0", () => eachPar(0, double)],
  ["but it is 1.5", () => eachPar(1.5, double)],
  ['but it is the string "4"', () => eachPar(bad("4"), double)],
  ["map needs a function, but got object", () => five.map(bad(double))],
  ["tap needs a function", () => five.tap(bad(undefined))],
  ["if needs a function, but got boolean", () => five.if(bad(true))],
  ["if takes stages and pipelines", () => unfinished.else(bad(0))],
  ["ifConfig needs a function", () => ifConfig(bad(true))],
  ["orElse takes stages and pipelines", () => five.orElse(bad(0))],
  ["onFailure needs a function", () => five.onFailure(bad(0))],
  ["withRetry got number for options", () => five.withRetry(bad(5))],
  ['withRetry has no option "maxRetries"', () => five.withRetry(bad({ maxRetries: 5 }))],
  ["maxAttempts, which counts calls,", () => five.withRetry({ maxAttempts: 0 })],
  ["initialDelayMs must be", () => five.withRetry({ initialDelayMs: -1 })],
  ["backoffFactor must be", () => five.withRetry({ backoffFactor: 0.5 })],
  ["maxDelayMs must be", () => five.withRetry({ maxDelayMs: Number.NaN })],
  ["deadlineMs must be", () => five.withRetry({ deadlineMs: -1 })],
  ["`on` must list", () => five.withRetry({ on: [] })],
  ["`on` must list", () => five.withRetry({ on: bad(TypeError) })],
  ["sleep: the time", () => sleep(Infinity)],
  ["poll got undefined for options", () => poll(five, bad(undefined))],
  ["poll: everyMs", () => poll(five, { until: Boolean, everyMs: 0, timeoutMs: 1 })],
  ["poll: timeoutMs", () => poll(five, bad({ until: Boolean, everyMs: 1 }))],
  ["poll: until needs a function", () => poll(five, bad({ everyMs: 1, timeoutMs: 1 }))],
  ['timeoutMs of callback "ask"', () => callback("ask", () => {}, bad(undefined))],
  ["compile needs an effect", () => five.compile(bad("sync"))],
  ['but it is "my job"', () => job("my job", five)],
  ['Job "j" takes stages and pipelines', () => job("j", bad(undefined))],
  ['Job "j" has no option "cron"', () => job("j", five, bad({ cron: "* * * * *" }))],
  ['input of job "j" must be a Standard Schema', () => job("j", five, { input: bad(String) })],
])("refuses with: %s", (message, build) => {
  expect(build).toThrow(expect.objectContaining({ name: "UsageError", message: expect.stringContaining(message) }));
});

test("two stages with one name are refused with both places, and one stage used twice is not", () => {
  expect(() => job("j", double.pipe(stage("double", (n) => n + n)))).toThrow(
    /named "double": at .*helpers\.ts:\d+:\d+ and at .*usage\.test\.ts:\d+:\d+/,
  );
  expect(job("j", double.pipe(double.withRetry())).pipeline.stages).toHaveLength(2);
});
