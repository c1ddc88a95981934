// Random nested pipelines with random failures, whose output, error and counted calls have exactly one right value.
//
// Work beside a failure may or may not finish, and of several failures any one is reported. So in a fan-out at most one
// branch can fail, and those beside it use stages that are not counted; and an eachPar that can fail has equal items.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";

const spec = (kind: string, ...args) => fc.tuple(fc.constant(kind), ...args);
const some = (item, minLength: number, maxLength: number) => fc.array(item, { minLength, maxLength });
const policies = some(
  fc.tuple(
    fc.integer({ min: 1, max: 3 }),
    fc.constantFrom("any", "any", "transient", "bad", "name"),
    fc.constantFrom(false, false, true),
  ),
  1,
  2,
);

interface Mode {
  /** False beside a failure. */
  readonly counted: boolean;
  /** Leaves out results that depend on the number of calls, which a fault would change. */
  readonly repeatable?: boolean;
  /** In a saga, where a step may have an undo. */
  readonly undoes?: boolean;
  /** Adds a stage with a limit, and a wait for the signal `go`, which the test must send. */
  readonly shares?: boolean;
}

function leaf({ counted, repeatable, shares }: Mode) {
  const stage = (...names: string[]) => spec("stage", fc.constantFrom(...names));
  const flaky = repeatable ? spec("retry", fc.constant([[4, "transient"]]), stage("flaky")) : stage("flaky");
  return fc.oneof(
    { weight: 8, arbitrary: counted ? stage("inc", "mix", "picky") : stage("beside", "besidePicky") },
    { weight: counted ? 4 : 0, arbitrary: flaky },
    stage("external"),
    { weight: shares ? 2 : 0, arbitrary: fc.oneof(stage("scarce"), spec("waitFor")) },
    spec("constant", fc.nat(20)),
    spec("map"),
    spec("failingMap"),
    spec("tap", fc.boolean()),
    spec("sleep"),
    fc.oneof(spec("sleepUntil", fc.constantFrom(-5, 1)), spec("previous"), spec("runInput")),
  );
}

const known = new Map();

function nested(depth: number, mode: Mode) {
  const key = JSON.stringify([depth, mode]);
  if (!known.has(key)) known.set(key, depth === 0 ? leaf(mode) : compound(depth, mode));
  return known.get(key);
}

const safe = (body) => spec("onFailure", body);
const several = fc.integer({ min: 2, max: 3 });
const sometimes = (arbitrary) => fc.oneof(fc.constant(undefined), arbitrary);
const perLambda = sometimes(fc.integer({ min: 1, max: 2 }));
const tolerance = fc.oneof(fc.record({ count: fc.nat(2) }), fc.record({ percent: fc.constantFrom(0, 34, 50) }));

/** Each item is `step` more than the one before, rounded down. */
function list(concurrency, length, steps: number[], body, options = {}) {
  const all = fc.record({ key: fc.boolean(), perLambda, ...options });
  return spec("list", concurrency, length, fc.constantFrom(...steps), body, all);
}

/** A list that takes every item to its end, so that it does not matter how far ahead it works. */
function wholeList(length, body) {
  const [concurrency, steps, ahead] = [fc.integer({ min: 1, max: 3 }), [1, 1, 0.5, 0], sometimes(fc.nat(3))];
  return fc.oneof(
    list(concurrency, length, steps, safe(body), { ahead }),
    list(concurrency, length, steps, body, { ahead, tolerate: fc.constant({ percent: 100 }) }),
  );
}

function compound(depth: number, mode: Mode) {
  const inner = nested(depth - 1, mode);
  const uncounted = nested(depth - 1, { ...mode, counted: false });
  const branches = fc.oneof(
    some(safe(inner), 1, 3),
    fc
      .tuple(inner, some(safe(uncounted), 0, 2), fc.nat(2))
      .map(([risky, others, at]) => others.toSpliced(at, 0, risky)),
  );
  const forked = spec("all", fc.constant(true), branches);
  const tolerate = sometimes(tolerance);
  const [rounds, maxRounds] = [fc.integer({ min: 1, max: 3 }), fc.constantFrom(3, 10, 10, 2)];
  // Which undo fails first is open among branches and items, and an undo that fails ends the run past every handler.
  const cleanup = safe(nested(Math.min(depth - 1, 1), { ...mode, undoes: false }));
  const inSaga = nested(depth - 1, { ...mode, undoes: true });
  const undoable = spec("undo", inSaga, cleanup);
  // So shallow that a lane mostly takes it forward itself.
  const shallow = fc.oneof(leaf(mode), spec("retry", policies, leaf(mode)), spec("orElse", leaf(mode), leaf(mode)));
  const plainSaga = spec("saga", spec("pipe", some(fc.oneof(spec("undo", shallow, safe(leaf(mode))), shallow), 2, 3)));
  return fc.oneof(
    leaf(mode),
    wholeList(fc.nat(5), fc.oneof(plainSaga, spec("retry", policies, plainSaga))),
    spec("loop", rounds, maxRounds, inner),
    spec("paginate", rounds, maxRounds, inner, inner),
    spec("needs", inner, fc.boolean()),
    { weight: 2, arbitrary: spec("saga", spec("pipe", some(fc.oneof(undoable, undoable, inSaga), 2, 3))) },
    { weight: mode.undoes ? 5 : 0, arbitrary: undoable },
    spec("resource", inner, inner, cleanup),
    { weight: 3, arbitrary: spec("pipe", some(inner, 2, 3)) },
    spec("sequence", some(inner, 1, 3)),
    spec("all", fc.boolean(), branches),
    spec("pair", fc.boolean(), branches),
    spec("if", some(inner, 3, 3)),
    spec("either", some(inner, 2, 2)),
    list(fc.constant(1), fc.nat(3), [1, 0.5], inner, { tolerate }),
    wholeList(fc.oneof(fc.nat(4), fc.constant(depth > 2 ? 5 : 31)), inner),
    wholeList(fc.nat(4), forked),
    list(several, fc.nat(1), [0], inner, { tolerate }),
    // Which of the equal items fails first is open, so its index stays inside.
    safe(list(several, fc.nat(4), [0], uncounted, { tolerate })),
    { weight: 2, arbitrary: spec("orElse", inner, inner) },
    safe(inner),
    { weight: 3, arbitrary: spec("retry", policies, inner) },
    { weight: mode.counted && !mode.repeatable ? 1 : 0, arbitrary: spec("poll", leaf(mode)) },
  );
}

/** Specs with their inputs. One that is a list as a whole notes when each item starts and ends. */
export function randomCases({ seed, count, depth = 3, repeatable = false, shares = false }) {
  const mode = { counted: true, repeatable, shares };
  const gauged = wholeList(fc.integer({ min: 1, max: 8 }), spec("gauged", safe(nested(depth - 1, mode))));
  const cases = fc.record({
    spec: fc.oneof({ weight: 4, arbitrary: spec("pipe", some(nested(depth, mode), 1, 2)) }, gauged),
    input: fc.nat(30),
  });
  return fc.sample(cases, { seed, numRuns: count, unbiased: true });
}

/** Writes a module that exports a job per list of specs. It lies in the project, where its imports resolve. */
export function writeJobs(batches) {
  const parent = join(import.meta.dirname, "../../.cache");
  mkdirSync(parent, { recursive: true });
  const folder = mkdtempSync(join(parent, "random-"));
  const jobs = batches.map((specs, index) => {
    const job =
      specs.length === 1
        ? `job("random${index}", buildAll(${JSON.stringify(specs)})[0])`
        : `router("random${index}", buildAll(${JSON.stringify(specs)}))`;
    return `export const random${index} = ${job};`;
  });
  const imports = [
    '{ job } from "stepline"',
    '{ buildAll } from "../../test/suite/build.ts"',
    '{ router } from "../../test/suite/router.ts"',
  ];
  const file = join(folder, "jobs.ts");
  writeFileSync(file, [...imports.map((line) => `import ${line};`), ...jobs].join("\n"));
  return { file, [Symbol.dispose]: () => rmSync(folder, { recursive: true }) };
}
