// Random pipelines, each run once undisturbed and then once for every point at which a fault can strike.
// `FAULTS` is the least number of faults, and `SEED` picks the pipelines: see `npm run test:faults`.
import { faults, testJob } from "stepline/testing";
import { expect, test } from "vitest";
import { randomCases, writeJobs } from "../suite/random.ts";
import { tasks } from "../suite/stages.ts";

const WANTED = Number(process.env.FAULTS ?? 60);
const MOST_WRITES = process.env.FAULTS ? 45 : 25;
const isWrite = ({ operation }) => /^(Put|Update)(Item|Object)$/.test(operation);
const idOf = ({ stage, use, item }) => `${stage}#${use}|${item}`;

/** Counts what a hook sees, and hands the nth to `strike`. */
function atNth(nth: number, counts, strike) {
  let seen = 0;
  return (...args) => (counts(args[0]) && ++seen === nth ? strike(...args) : args.at(-1)());
}

const byLambda = (request) => request.functionName !== undefined && isWrite(request);

// A crash is a stage's own error, which a fallback may rightly take. So the execution is stopped as its Lambda dies.
const STRIKES = {
  "before an invocation": ({ job, interrupt }, nth) => {
    job.intercept.invoke = atNth(
      nth,
      () => true,
      async () => {
        await interrupt();
        throw faults.crash();
      },
    );
  },
  "a lost invocation response": ({ job }, nth) => {
    job.intercept.invoke = atNth(
      nth,
      () => true,
      async (_name, _payload, proceed) => {
        await proceed().catch(() => {});
        throw faults.lambdaService();
      },
    );
  },
  "between an effect and its write": ({ job, interrupt }, nth) => {
    job.intercept.request = atNth(nth, byLambda, async (request) => {
      await interrupt(request);
      throw faults.droppedConnection();
    });
  },
  "after a write": ({ job, interrupt }, nth) => {
    job.intercept.request = atNth(nth, byLambda, async (request, proceed) => {
      await proceed();
      await interrupt(request);
      throw faults.droppedConnection();
    });
  },
  "a lost write response": ({ job }, nth) => {
    job.intercept.request = atNth(nth, byLambda, async (_request, proceed) => {
      await proceed();
      throw faults.droppedConnection();
    });
  },
  "a late write": (trial, nth) => {
    trial.job.intercept.request = atNth(nth, byLambda, async (request, proceed) => {
      // It lands among the writes of the resume.
      trial.late = proceed;
      await trial.interrupt(request);
      throw faults.droppedConnection();
    });
  },
};

function callsIn(job, runId: string) {
  const stages = new Set(job.target.job.pipeline.stages.map(({ name }) => name));
  return [...stages].flatMap((name) => job.calls(name)).filter((call) => call.runId === runId);
}

function result({ status, output, error }) {
  return { status, output, error: error && [error.name, error.message, error.stage, error.item] };
}

async function undisturbed(job, input: number) {
  const counted = { invocations: 0, writes: 0 };
  job.intercept.invoke = (_name, _payload, proceed) => ++counted.invocations && proceed();
  job.intercept.request = (request, proceed) => {
    if (byLambda(request)) counted.writes++;
    return proceed();
  };
  const outcome = await job.run(input);
  await job.cloud.drain();
  const ids = callsIn(job, outcome.runId).map(idOf);
  // Only a stage in a group that is retried is rightly called again once it has finished.
  const calledOnce = new Set(ids.filter((id) => ids.indexOf(id) === ids.lastIndexOf(id) && !id.startsWith("beside")));
  return { ...counted, expected: result(outcome), calledOnce };
}

/** Runs with one fault, and resumes unless the fault should go unnoticed. */
async function trial(job, input: number, baseline, kind: string, nth: number): Promise<void> {
  const runId = `${kind} ${nth}`;
  const state = {
    job,
    late: undefined,
    async interrupt(request) {
      // There is no run to stop before the first write, or after the last.
      await job.stop(runId, { now: true }).catch((error) => expect(error.code).toMatch(/^RunNot/));
      await request?.killCaller();
    },
  };
  job.intercept.invoke = job.intercept.request = undefined;
  STRIKES[kind](state, nth);
  let outcome = await job.run(input, { runId }).catch((error) => void expect(error.code).toBe("StartFailed"));
  await job.cloud.drain();
  const lost = kind.startsWith("a lost");
  if (!lost) {
    const stored = new Set(outcome ? (await job.checkpoints(runId)).map(idOf) : []);
    const before = new Set(callsIn(job, runId));
    job.intercept.invoke = undefined;
    job.intercept.request = atNth(2, byLambda, (_request, proceed) =>
      Promise.resolve(state.late?.()).then(() => proceed()),
    );
    outcome = await (outcome ? job.resume(runId) : job.run(input, { runId }));
    await job.cloud.drain();
    const repeated = callsIn(job, runId)
      .filter((call) => !before.has(call))
      .map(idOf)
      .filter((id) => stored.has(id) && baseline.calledOnce.has(id));
    expect(repeated).toEqual([]);
  }
  expect(result(outcome)).toEqual(baseline.expected);
  const ids = callsIn(job, runId).map(idOf);
  if (lost) expect(ids.filter((id, index) => baseline.calledOnce.has(id) && ids.indexOf(id) < index)).toEqual([]);
}

/** Tries every fault at every point, or every few, of a pipeline, unless it writes too often, and gives their number. */
async function strikeEverywhere({ spec, input }, mostWrites = Number.POSITIVE_INFINITY, stride = 1): Promise<number> {
  using module = writeJobs([[spec]]);
  await using job = await testJob((await import(module.file)).random0, { tasks, entry: module.file });
  const baseline = await undisturbed(job, input);
  let struck = 0;
  for (const kind of baseline.writes > mostWrites ? [] : Object.keys(STRIKES)) {
    const points = kind.includes("invocation") ? baseline.invocations : baseline.writes;
    for (let nth = 1 + (struck % stride); nth <= points; nth += stride, struck++) {
      await trial(job, input, baseline, kind, nth).catch((error) => {
        error.message = `${kind} #${nth} in ${JSON.stringify({ spec, input })}: ${error.message}`;
        throw error;
      });
    }
  }
  return struck;
}

const [inc, picky, flaky] = ["inc", "picky", "flaky"].map((name) => ["stage", name]);

test.for([
  ["items that share a Lambda", ["list", 3, 4, 0.5, ["pipe", [inc, ["onFailure", picky]]]]],
  ["several lanes", ["list", 4, 5, 1, picky, { perLambda: 2, key: true, tolerate: { count: 2 } }]],
  ["errands", ["list", 2, 2, 1, ["all", true, [inc, ["onFailure", picky]]]]],
])("one fault at any point of a list with %s loses and repeats nothing", async ([name, spec]) => {
  console.info(`${await strikeEverywhere({ spec, input: 2 })} faults in a list with ${name}, none lost`);
});

test.for([
  [
    "a loop, needs and a date",
    [
      "pipe",
      [
        ["sleepUntil", 1],
        ["loop", 2, 3, ["needs", inc, false]],
      ],
    ],
  ],
  [
    "pages and the previous output",
    ["pipe", [["previous"], ["paginate", 2, 3, ["map"], ["retry", [[4, "transient", true]], flaky]]]],
  ],
  ["a saga in a resource", ["resource", inc, ["onFailure", ["saga", ["undo", picky, ["runInput"]]]], ["map"]]],
])("one fault at any point of %s loses and repeats nothing", { timeout: 900_000 }, async ([name, spec]) => {
  console.info(
    `${await strikeEverywhere({ spec, input: 2 }, Infinity, process.env.FAULTS ? 1 : 4)} faults in ${name}, none lost`,
  );
});

test("one fault at any point changes no result and repeats no stored work", { timeout: 3_600_000 }, async () => {
  let [struck, pipelines] = [0, 0];
  for (const one of randomCases({ seed: Number(process.env.SEED ?? 1), count: WANTED, depth: 2, repeatable: true })) {
    if (struck >= WANTED) break;
    const count = await strikeEverywhere(one, MOST_WRITES);
    struck += count;
    if (count > 0) pipelines++;
  }
  console.info(`${struck} faults in ${pipelines} pipelines, none lost`);
  expect(struck).toBeGreaterThanOrEqual(WANTED);
});
