// Turns a spec, which is JSON, into a pipeline from number to number. Random specs come from ./random.ts.
import {
  all,
  allPar,
  constant,
  each,
  eachPar,
  either,
  left,
  loop,
  paginate,
  pair,
  pairPar,
  pass,
  poll,
  previous,
  right,
  runInput,
  saga,
  sequence,
  sleep,
  sleepUntil,
  stage,
  withResource,
} from "stepline";
import {
  attempt,
  BadRow,
  beside,
  besidePicky,
  enter,
  external,
  flaky,
  go,
  inc,
  leave,
  mix,
  picky,
  scarce,
  Transient,
} from "./stages.ts";

const STAGES = { inc, mix, picky, flaky, beside, besidePicky, external, scarce };
const ON = { any: undefined, transient: [Transient], bad: [BadRow], name: ["Busy"] };
const fold = (numbers: number[]) => numbers.reduce((total, n, index) => (total * 3 + n + index) % 97, 1);

function rejectMultiplesOfFive(n: number): number {
  if (n % 5 === 0) throw new RangeError(`${n} is a multiple of 5`);
  return n;
}

const numberOf = (error) => error.message.length + error.stage.length + (error.is(Transient) ? 1 : 0);

function extendByList(from, [concurrency, length, step, body, { key, ...others } = {}]) {
  // Equal items cannot have keys.
  const options = { ...others, key: key && step === 1 ? (n) => `item ${n}` : undefined };
  const list = concurrency === 1 ? each(build(body), options) : eachPar(concurrency, build(body), options);
  const flatten = ({ succeeded, failed }) => [
    ...succeeded,
    ...failed.flatMap(({ index, input, error }) => [index, input, numberOf(error), ...error.item]),
  ];
  return from
    .map((n) => Array.from({ length }, (_, index) => n + Math.floor(index * step)))
    .pipe(list)
    .map((output) => fold(options.tolerate ? flatten(output) : output));
}

const askedWait = (error) => (error.retryAfter === undefined ? undefined : Number(error.retryAfter));

/** A router's input is the index of the pipeline, and then that pipeline's input. */
const numberIn = (input) => [input].flat().at(-1);

let needy = 0;

function extendByNeeds(from, [source, between]) {
  const first = build(source).map((n) => n + 1);
  const last = stage(`needy${++needy}`, (n: number, _, { earlier, input }) => fold([n, earlier, numberIn(input)]), {
    needs: { earlier: first, input: runInput() },
  });
  // A list in between keeps the result further from where it is needed.
  return from.pipe(first, between ? extendByList(pass(), [2, 2, 1, ["built", last]]) : last);
}

function extendByLoop(from, [rounds, maxRounds, body]) {
  const round = pair(pass(), build(body)).map(([count, n]) => [count + 1, n]);
  return from
    .map((n) => [0, n])
    .pipe(loop(round, { until: ([count]) => count >= rounds, maxRounds }))
    .map(([, n]) => n);
}

function extendByPages(from, [pages, maxRounds, fetch, body]) {
  const page = pair(pass(), build(fetch)).map(([count, n]) => ({
    page: n,
    next: count + 1 < pages ? [count + 1, n + 1] : null,
  }));
  return from
    .map((n) => [0, n])
    .pipe(paginate(page, build(body), { maxRounds }))
    .map(fold);
}

/** `then` continues a pipeline, so that maps and tests come directly after whatever precedes them. */
export function extend(before, [kind, ...args]) {
  const from = before ?? pass();
  const then = (step) => (before ? before.pipe(step) : step);
  const builds = () => args.at(-1).map(build);
  switch (kind) {
    case "stage":
      return then(STAGES[args[0]]);
    case "built":
      return then(args[0]);
    case "constant":
      return then(constant(args[0]));
    case "map":
      return from.map((n) => (n * 2 + 1) % 53);
    case "failingMap":
      return from.map(rejectMultiplesOfFive);
    case "tap":
      return from.tap(args[0] ? rejectMultiplesOfFive : () => {});
    case "sleep":
      return then(sleep(1));
    case "poll":
      // The counted stage goes first, or it would be beside a failure.
      return then(
        poll(all(attempt, pass<number>()).pipe(pair(pass(), build(args[0]))), {
          until: ([count]) => count >= 2,
          everyMs: 1,
          timeoutMs: 20_000,
        }),
      ).map(([, n]) => n);
    case "pipe":
      return args[0].reduce(extend, before);
    case "sequence":
      return then(sequence(...builds()));
    case "all":
      return then((args[0] ? allPar : all)(...builds())).map(fold);
    case "pair":
      return from
        .map((n) => [n, n + 1, n + 2])
        .pipe((args[0] ? pairPar : pair)(...builds()))
        .map(fold);
    case "if": {
      const [a, b, c] = builds();
      return from
        .if((n) => n % 3 === 1)
        .do(a)
        .elseIf((n) => n % 2 === 0)
        .do(b)
        .else(c);
    }
    case "either":
      return from.map((n) => (n % 2 ? left(n) : right(n + 1))).pipe(either(...builds()));
    case "list":
      return extendByList(from, args);
    case "gauged":
      return then(enter.pipe(build(args[0]), leave));
    case "orElse":
      return then(build(args[0]).orElse(build(args[1])));
    case "onFailure":
      return then(build(args[0]).onFailure((error, _context, input) => numberOf(error) + input));
    case "retry":
      return then(
        build(args[1]).withRetry(
          ...args[0].map(([maxAttempts, on, isAsked]) => ({
            maxAttempts,
            on: ON[on],
            initialDelayMs: 0,
            retryAfterMs: isAsked ? askedWait : undefined,
          })),
        ),
      );
    case "waitFor":
      return then(all(pass<number>(), go)).map(fold);
    case "sleepUntil":
      return then(sleepUntil(() => new Date(Date.now() + args[0])));
    case "previous":
      // Runs that share a job would each find the one before, so only whether it is a number is used.
      return then(all(pass<number>(), previous<number>())).map(
        ([n, before]) => n + Number(typeof (before ?? 0) !== "number"),
      );
    case "runInput":
      return then(all(pass<number>(), runInput())).map(([n, input]) => n + numberIn(input));
    case "needs":
      return extendByNeeds(from, args);
    case "loop":
      return extendByLoop(from, args);
    case "paginate":
      return extendByPages(from, args);
    case "saga":
      return then(saga(build(args[0])));
    case "undo":
      return then(
        build(args[0]).undo(
          pass()
            .map(({ input, output }) => input + (output ?? 0))
            .pipe(build(args[1])),
        ),
      );
    case "resource":
      return then(withResource(...args.map(build)));
    default:
      throw new Error(`Unknown spec ${kind}`);
  }
}

export function build(spec) {
  return extend(undefined, spec);
}

/** The pipelines of one job. Its stages are numbered alike whichever other jobs a bundle keeps. */
export function buildAll(specs) {
  needy = 0;
  return specs.map(build);
}
