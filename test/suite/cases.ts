// Pipelines with their right results. Each runs in process, on the embedded cloud and on LocalStack.
import {
  all,
  allPar,
  constant,
  each,
  eachPar,
  either,
  ifConfig,
  left,
  pair,
  pairPar,
  poll,
  right,
  sequence,
  sleep,
} from "stepline";
import { router } from "./router.ts";
import {
  approval,
  attempt,
  BadRow,
  Busy,
  beside,
  besidePicky,
  checked,
  echo,
  external,
  flaky,
  go,
  ignored,
  inc,
  Money,
  mix,
  picky,
  price,
  REPLY,
  Transient,
} from "./stages.ts";

const quick = { initialDelayMs: 1 };
const upTo = (length: number) => Array.from({ length }, (_, index) => index);
const sum = (numbers: number[]) => numbers.reduce((total, n) => total + n, 0);
const fanOut = inc.pipe(all(inc, mix)).map(sum);
const pick = inc
  .if((n) => n > 10)
  .do(inc)
  .elseIf((n) => n > 5)
  .do(mix)
  .else(constant("small"));
const sort = inc.map((n) => (n % 2 ? left(n) : right(n))).pipe(either(inc, mix));
const special = {
  when: new Date("2027-03-01T12:00:00Z"),
  big: 9007199254740993n,
  nothing: undefined,
  numbers: [Number.NaN, -0, Number.NEGATIVE_INFINITY, 1e21, 0.1 + 0.2],
  map: new Map([[{ id: 1 }, new Set(["a"])]]),
  bytes: [new Uint8Array([0, 255]), Buffer.from("hé")],
};
const lookalikes = [
  { $stepline: { runId: "x" } },
  { $stepline: ["Date", 0] },
  "{% $states.input %}",
  JSON.parse('{"__proto__":{"_jsonata_lambda":true}}'),
  'quote " backslash \\ nul \0 half \ud800',
  [[[]], [[1]], null],
];
const text = (kib: number) => "é".repeat(kib * 512);
const thrown = (error: unknown) => () => {
  throw error;
};

const shapes = {
  "pipe, map and tap": {
    pipeline: inc
      .map((n) => n * 2)
      .tap(() => {})
      .pipe(inc),
    input: 1,
    output: 5,
    calls: { inc: 2 },
  },
  "all, as a tuple and a record": {
    pipeline: all(inc, allPar({ "{% key %}": mix, same: constant("x") })),
    input: 1,
    output: [2, { "{% key %}": 10, same: "x" }],
    calls: { inc: 1, mix: 1 },
  },
  "pair and pairPar": {
    pipeline: pair(inc, pairPar(mix, inc)),
    input: [1, [2, 3]],
    output: [2, [17, 4]],
    calls: { inc: 2, mix: 1 },
  },
  sequence: { pipeline: sequence(mix, inc.pipe(inc), inc), input: 1, output: 2, calls: { inc: 3, mix: 1 } },
  "if takes the first match": {
    pipeline: all(pick, constant(6).pipe(pick), constant(20).pipe(pick)),
    input: 0,
    output: ["small", 52, 22],
    calls: { inc: 4, mix: 1 },
  },
  either: { pipeline: all(sort, inc.pipe(sort)), input: 0, output: [2, 17], calls: { inc: 4, mix: 1 } },
  "ifConfig and provide": {
    pipeline: ifConfig((config) => config.fast)
      .do(mix)
      .else(inc.map((n, { config }) => n * config.factor))
      .provide({ fast: false, factor: 3 }),
    input: 1,
    output: 6,
    calls: { inc: 1 },
  },
  "a fan-out used twice": { pipeline: fanOut.pipe(fanOut), input: 0, output: 108, calls: { inc: 4, mix: 2 } },
  "values that are not JSON": { pipeline: echo.pipe(echo), input: special, output: special, calls: { echo: 2 } },
  "values that are not JSON, through S3": {
    pipeline: echo.pipe(each(echo)),
    input: [special, text(300)],
    output: [special, text(300)],
    calls: { echo: 3 },
  },
  "data that looks like ours or like an expression": {
    pipeline: each(echo).pipe(echo),
    input: lookalikes,
    output: lookalikes,
    calls: { echo: 7 },
  },
  "three results that only overflow together": {
    pipeline: all(echo, echo, echo),
    input: text(100),
    output: upTo(3).map(() => text(100)),
    calls: { echo: 3 },
  },
  "a codec, inside a tuple": {
    pipeline: all(price, inc).pipe(echo),
    input: 5,
    output: [new Money(5n), 6],
    calls: { inc: 1, echo: 1 },
  },
  "a schema's result": { pipeline: checked, input: { id: "7", tags: [] }, output: 7 },
  "every problem that a schema finds": {
    pipeline: checked,
    input: { id: "x", tags: ["a", 2] },
    error: { name: "ValidationError", stage: "checked", message: /\$\.id: .*\n.*\$\.tags\[1\]: / },
  },
};

const failures = {
  "an unhandled error": {
    pipeline: inc.pipe(picky, mix),
    input: 2,
    error: { name: "BadRow", stage: "picky", message: /^3 is a multiple of 3$/ },
    calls: { inc: 1, picky: 1 },
  },
  "an error named like one of Lambda's": {
    pipeline: inc.map(thrown(Object.assign(new Error("mine"), { name: "Lambda.ServiceException" }))),
    input: 0,
    error: { name: "Lambda.ServiceException", stage: "map after inc", message: /^mine$/ },
    calls: { inc: 1 },
  },
  "a retry that succeeds": { pipeline: flaky.withRetry(quick), input: 2, output: 7, calls: { flaky: 3 } },
  "a subclass uses up its policy": {
    pipeline: flaky.withRetry({ ...quick, on: [Transient] }),
    input: 3,
    error: { name: "Busy", stage: "flaky", message: /^call 3 for 3$/ },
    calls: { flaky: 3 },
  },
  "another class is not retried": {
    pipeline: picky.withRetry({ ...quick, on: [Transient] }),
    input: 3,
    error: { name: "BadRow", stage: "picky", message: /3/ },
    calls: { picky: 1 },
  },
  "each policy has its own count": {
    pipeline: flaky
      .pipe(picky)
      .withRetry({ ...quick, on: [Busy], maxAttempts: 2 }, { ...quick, on: ["BadRow"], maxAttempts: 2, jitter: true })
      .onFailure((error) => error.name),
    input: 1,
    output: "BadRow",
    calls: { flaky: 3, picky: 2 },
  },
  "a retried group repeats all its stages": {
    pipeline: inc.pipe(flaky, attempt).withRetry(quick),
    input: 0,
    output: 1,
    calls: { inc: 2, flaky: 2, attempt: 1 },
  },
  "a deadline": {
    pipeline: flaky.withRetry({ maxAttempts: 9, initialDelayMs: 60_000, deadlineMs: 30_000 }),
    input: 3,
    error: { name: "Busy", stage: "flaky", message: /^call 1/ },
    calls: { flaky: 1 },
  },
  "orElse gets the first input": {
    pipeline: inc.pipe(inc, picky).orElse(mix).pipe(inc),
    input: 1,
    output: 11,
    calls: { inc: 3, picky: 1, mix: 1 },
  },
  "onFailure gets the error": {
    pipeline: flaky.onFailure((error) => [
      error.name,
      error.message,
      error.stage,
      error.is(Transient),
      error.is(BadRow),
      error.retryAfter,
    ]),
    input: 1,
    output: ["Busy", "call 1 for 1", "flaky", true, false, 7n],
    calls: { flaky: 1 },
  },
  "a failing branch is handled outside its fan-out": {
    pipeline: allPar(beside, picky).pipe(echo).orElse(inc),
    input: 3,
    output: 4,
    calls: { picky: 1, inc: 1 },
  },
  "a map's error is not its stage's": {
    pipeline: inc
      .withRetry(quick)
      .orElse(mix)
      .map(thrown("plain text"))
      .onFailure((error) => [error.name, error.message, error.stage]),
    input: 0,
    output: ["Error", "plain text", "map after mix"],
    calls: { inc: 1 },
  },
};

const lists = {
  "empty lists": {
    pipeline: all(each(inc), eachPar(50, inc.pipe(mix)), eachPar(2, each(inc)), each(sleep(1))),
    input: [],
    output: [[], [], [], []],
  },
  "eachPar keeps the order": {
    pipeline: eachPar(3, inc.pipe(mix)),
    input: upTo(20),
    output: upTo(20).map((n) => ((n + 1) * 7 + 3) % 101),
    calls: { inc: 20, mix: 20 },
  },
  "each stops at the item that fails": {
    pipeline: each(inc.pipe(picky)),
    input: [0, 1, 2, 3],
    error: { name: "BadRow", stage: "picky", item: [2], message: /^3 is/ },
    calls: { inc: 3, picky: 3 },
  },
  "eachPar fails with the item's own error": {
    pipeline: eachPar(2, besidePicky),
    input: [1, 2, 4, 6, 5],
    error: { name: "BadRow", stage: "besidePicky", item: [3], message: /^6 is/ },
  },
  "handlers and branches for each item": {
    pipeline: eachPar(
      2,
      flaky
        .withRetry({ ...quick, maxAttempts: 2 })
        .orElse(all(inc, mix).map(sum))
        .pipe(sort),
    ),
    input: [0, 1, 2],
    output: [45, 8, 22],
    calls: { flaky: 5, inc: 6, mix: 2 },
  },
  "nested lists": {
    pipeline: eachPar(
      2,
      each(picky).onFailure((error) => error.item),
    ),
    input: [[1, 2], [], [4, 3, 5]],
    output: [[3, 4], [], [2, 1]],
    calls: { picky: 4 },
  },
  "lanes that tolerate failed items": {
    pipeline: eachPar(3, inc.pipe(picky), { key: (n) => n, ahead: 2, perLambda: 1, tolerate: { count: 2 } }).map(
      ({ succeeded, failed }) => [succeeded, failed.map(({ index, input, error }) => [index, input, error.name])],
    ),
    input: [1, 2, 3, 5],
    output: [
      [4, 6],
      [
        [1, 2, "BadRow"],
        [3, 5, "BadRow"],
      ],
    ],
    calls: { inc: 4, picky: 4 },
  },
  "more failed items than a list tolerates": {
    pipeline: each(picky, { tolerate: { percent: 25 } }).onFailure((error, _context, input) => [error.name, input]),
    input: [3, 1, 6, 2],
    output: ["TooManyFailures", [3, 1, 6, 2]],
    calls: { picky: 3 },
  },
  "branches side by side in equal items": {
    pipeline: eachPar(2, allPar(inc, mix)),
    input: [1, 1, 1],
    output: Array(3).fill([2, 10]),
    calls: { inc: 3, mix: 3 },
  },
  "more lanes than an inline Map holds": {
    pipeline: eachPar(41, beside, { perLambda: 1 }).map((results) => results.length),
    input: upTo(41),
    output: 41,
  },
  "something that is not a list": {
    pipeline: inc.pipe(each(mix)),
    input: 1,
    error: { name: "TypeError", stage: "each after inc", message: /needs an array/ },
    calls: { inc: 1 },
  },
};

const polling = { everyMs: 1, timeoutMs: 60_000 };
const waits = {
  sleep: { pipeline: inc.pipe(sleep(1), inc), input: 0, output: 2, calls: { inc: 2 } },
  poll: { pipeline: poll(attempt, { ...polling, until: (n) => n === 3 }), output: 3, calls: { attempt: 3 } },
  "a poll that times out": {
    pipeline: poll(inc, { until: () => false, everyMs: 60_000, timeoutMs: 30_000 }).onFailure((error) => error.name),
    input: 0,
    output: "PollTimeout",
    calls: { inc: 1 },
  },
  "a task": { pipeline: inc.pipe(external, inc), input: 0, output: 1002, calls: { inc: 2 } },
  "a task that fails": {
    pipeline: external.onFailure((error) => [error.name, error.message, error.stage]),
    input: -1,
    output: ["RangeError", "negative", "external"],
  },
  "a callback": { pipeline: approval.pipe(inc), input: 0, output: REPLY + 1, calls: { approval: 1, inc: 1 } },
  "a signal, for the run and for each item": {
    pipeline: go.map((n) => [n, 0]).pipe(each(go.pipe(inc))),
    input: 0,
    output: [REPLY + 1, REPLY + 1],
    calls: { inc: 2 },
  },
  "a callback that times out twice": {
    pipeline: ignored.withRetry({ ...quick, maxAttempts: 2 }).orElse(inc),
    input: 0,
    output: 1,
    calls: { ignored: 2, inc: 1 },
  },
  "waits for each item": {
    pipeline: each(
      sleep(1).pipe(external.orElse(inc), all(approval, poll(attempt, { ...polling, until: (n) => n === 2 }), inc)),
    ),
    input: [1, -1],
    output: [
      [REPLY, 2, 1002],
      [REPLY, 2, 1],
    ],
    calls: { approval: 2, attempt: 4, inc: 3 },
  },
};

const pipelinesOf = (cases) => Object.values(cases).map(({ pipeline }) => pipeline);
export const shapesJob = router("shapes", pipelinesOf(shapes));
export const failuresJob = router("failures", pipelinesOf(failures));
export const listsJob = router("lists", pipelinesOf(lists));
export const waitsJob = router("waits", pipelinesOf(waits));

export const groups = [
  { job: shapesJob, cases: shapes },
  { job: failuresJob, cases: failures },
  { job: listsJob, cases: lists },
  { job: waitsJob, cases: waits },
];
