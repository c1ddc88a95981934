// Cases of the suite with loops, sagas, needs, and waits that a value decides.
import {
  all,
  allPar,
  constant,
  each,
  eachPar,
  loop,
  paginate,
  pass,
  runInput,
  saga,
  sleepUntil,
  stage,
  withResource,
} from "stepline";
import { router } from "./router.ts";
import { approval, attempt, echo, external, flaky, inc, mix, picky, REPLY } from "./stages.ts";

const pages = inc.map((n) => ({ page: [n, n + 10], next: n < 3 ? n : null }));
const table = echo.map((n) => ({ rates: "é".repeat(50_000), base: n }));
const priced = stage("priced", (n: number, _, { lookup, input }) => n + lookup.base + lookup.rates.length + input[1], {
  needs: { lookup: table, input: runInput<[number, number]>() },
});
const onInput = (step) =>
  pass()
    .map(({ input }) => input)
    .pipe(step);
const reserved = inc.undo(onInput(mix));

const twice = { maxAttempts: 2, initialDelayMs: 1 };
const refused = constant(3).pipe(picky);
const REFUSAL = { name: "BadRow", message: "3 is a multiple", stage: "picky" };

const loops = {
  "a loop": { pipeline: loop(inc, { until: (n) => n >= 60 }), input: 0, output: 60, calls: { inc: 60 } },
  "a loop with too many rounds": {
    pipeline: loop(inc.pipe(echo), { until: () => false, maxRounds: 3 }),
    input: 0,
    error: { name: "TooManyRounds", message: "after 3 rounds", stage: "loop of inc" },
    calls: { inc: 3, echo: 3 },
  },
  "a list in each page": {
    pipeline: paginate(pages, eachPar(2, mix)),
    input: 0,
    output: [
      [10, 80],
      [17, 87],
      [24, 94],
    ],
    calls: { inc: 3, mix: 6 },
  },
  "a loop for each item, of which one round fails": {
    pipeline: each(loop(inc.pipe(picky), { until: (n) => n > 6 })),
    input: [1, 2],
    error: { name: "BadRow", message: "3 is a multiple", stage: "picky", item: [1, 0] },
    calls: { inc: 3, picky: 3 },
  },
  "a large need of many items": {
    pipeline: all(table, constant([1, 2, 3]))
      .map(([, items]) => items)
      .pipe(eachPar(3, priced)),
    input: 5,
    output: [50_011, 50_012, 50_013],
    calls: { echo: 1 },
  },
  "waits that an error and a value ask for": {
    pipeline: flaky.withRetry({ initialDelayMs: 3_600_000, retryAfterMs: (error) => Number(error.retryAfter) }).pipe(
      sleepUntil(() => new Date(Date.now() + 5)),
      sleepUntil(() => new Date(0)),
    ),
    input: 2,
    output: 7,
    calls: { flaky: 3 },
  },
};

const sagas = {
  "a saga that finishes": { pipeline: saga(reserved.pipe(echo)), input: 0, output: 1, calls: { inc: 1, echo: 1 } },
  "a saga that waits for a reply": {
    pipeline: saga(reserved.pipe(approval)),
    input: 0,
    output: REPLY,
    calls: { inc: 1, approval: 1 },
  },
  "a saga that is undone, and tried again": {
    pipeline: saga(reserved.pipe(picky.undo(echo))).withRetry({ maxAttempts: 2, initialDelayMs: 1 }),
    input: 2,
    error: { name: "BadRow", message: "3 is a multiple", stage: "picky" },
    calls: { inc: 2, picky: 2, echo: 2, mix: 2 },
  },
  "a saga over a list and branches": {
    pipeline: saga(
      eachPar(2, reserved)
        .map(([n]) => n)
        .pipe(allPar(echo.undo(echo), external), constant(3), picky),
    ).onFailure((error) => error.name),
    input: [1, 2, 3],
    output: "BadRow",
    calls: { inc: 3, mix: 3, echo: 2, picky: 1 },
  },
  "an undo that fails": {
    pipeline: saga(reserved.pipe(echo.undo(onInput(picky)), picky)).orElse(inc),
    input: 2,
    error: { name: "UndoFailed", message: /could not clean up.*\n.*after BadRow/, stage: "picky" },
    calls: { inc: 1, echo: 1, picky: 2 },
  },
  "a loop that a retry in a saga starts again from another input": {
    pipeline: saga(attempt.pipe(loop(reserved, { until: (n) => n >= 3 }), refused).withRetry(twice)),
    input: 0,
    error: REFUSAL,
    calls: { attempt: 2, inc: 3, picky: 2, mix: 3 },
  },
  "a resource that a retry in a saga acquires again": {
    pipeline: saga(withResource(pass(), reserved, echo).pipe(refused).withRetry(twice)),
    input: 0,
    error: REFUSAL,
    calls: { inc: 2, echo: 2, picky: 2, mix: 2 },
  },
  "a finished saga, whose round comes again with another input": {
    pipeline: attempt.pipe(loop(saga(reserved.pipe(picky)), { until: () => true }), refused).withRetry(twice),
    input: 0,
    error: { ...REFUSAL, item: [0] },
    calls: { attempt: 2, inc: 2, picky: 3, mix: 1 },
  },
  "a finished saga, which fails with the next resource": {
    pipeline: attempt.pipe(withResource(pass(), saga(reserved.pipe(picky)), echo), refused).withRetry(twice),
    input: 0,
    error: REFUSAL,
    calls: { attempt: 2, inc: 2, picky: 3, mix: 2, echo: 2 },
  },
  "a resource for each item": {
    pipeline: eachPar(2, withResource(inc, picky, echo).orElse(constant(0))),
    input: [1, 2],
    output: [4, 0],
    calls: { inc: 2, picky: 2, echo: 2 },
  },
};

export const loopsJob = router(
  "loops",
  Object.values(loops).map(({ pipeline }) => pipeline),
);
export const sagasJob = router(
  "sagas",
  Object.values(sagas).map(({ pipeline }) => pipeline),
);

export const relayGroups = [
  { job: loopsJob, cases: loops },
  { job: sagasJob, cases: sagas },
];
