import {
  all,
  callback,
  constant,
  eachPar,
  ifConfig,
  job,
  poll,
  saga,
  sleep,
  sleepUntil,
  stage,
  task,
  withResource,
} from "stepline";
import { expect, test } from "vitest";
import { planJob, synthesize } from "../../lib/synth/index.ts";

const [a, b, c, d] = ["a", "b", "c", "d"].map((name) => stage(name, (value) => value));

function machine(pipeline, { config = {}, ...bindings } = {}) {
  const functionArn = (step = "control") => step;
  return synthesize(planJob(job("test", pipeline), config), {
    functionArn,
    configJson: JSON.stringify(config),
    ...bindings,
  });
}

/** Each state as a line, nested graphs indented. */
function outline({ States }, indent = ""): string[] {
  return Object.entries(States).flatMap(([name, state]) => [
    `${indent}${name}: ${state.Type}${state.Type === "Task" ? ` in ${state.Arguments.FunctionName}` : ""}`,
    ...(state.Branches ?? [state.ItemProcessor ?? []].flat()).flatMap((graph) => outline(graph, `${indent}  `)),
  ]);
}

test("a stage is one state, and maps, taps, tests and joins have none", () => {
  const pipeline = a
    .map((n) => n)
    .tap(() => {})
    .pipe(all(b, c), d)
    .if((n) => n)
    .do(a)
    .else(b);
  expect(outline(machine(pipeline))).toEqual([
    "Start run: Task in control",
    "a: Task in a",
    "Already started: Task in control",
    "all(b, c): Parallel",
    "  b: Task in b",
    "  b crashed: Task in control",
    "  c: Task in c",
    "  c crashed: Task in control",
    "d: Task in d",
    "if after d: Choice",
    "a (2): Task in a",
    "b (2): Task in b",
    "Finish run: Task in control",
  ]);
});

test("a list starts in its first stage's Lambda, and has an inline and a Distributed Map for lanes", () => {
  const { States } = machine(eachPar(50, a.pipe(b)));
  expect(States["Start run"].Next).toBe("a");
  expect(outline(States["eachPar(a, b)"].ItemProcessor).slice(0, 2)).toEqual(["a (2): Task in a", "b: Task in b"]);
  expect(States["eachPar(a, b)"].ItemProcessor.ProcessorConfig.Mode).toBe("INLINE");
  expect(States["eachPar(a, b) at scale"].ItemProcessor.ProcessorConfig.Mode).toBe("DISTRIBUTED");
});

test("no Distributed Map lies inside another, and an Express machine has none", () => {
  const nested = eachPar(50, eachPar(50, eachPar(50, a)));
  const count = (definition) => JSON.stringify(definition).split('"DISTRIBUTED"').length - 1;
  expect(count(machine(nested))).toBe(3);
  expect(
    Object.values(machine(nested).States)
      .filter(({ Label }) => Label)
      .map(count),
  ).toEqual([1]);
  expect(count(machine(nested, { type: "express" }))).toBe(0);
});

test("withRetry is a Retry that counts retries, on the stage itself or around a group", () => {
  const { States } = machine(
    a.withRetry({ maxAttempts: 4, initialDelayMs: 1500, jitter: true }).pipe(b.pipe(c).withRetry()),
  );
  expect(States.a.Retry[0]).toMatchObject({
    MaxAttempts: 3,
    IntervalSeconds: 2,
    BackoffRate: 2,
    MaxDelaySeconds: 6,
    JitterStrategy: "FULL",
  });
  expect(States.a.Retry[1].ErrorEquals).toContain("Lambda.TooManyRequestsException");
  expect(States["withRetry(b, c)"]).toMatchObject({
    Type: "Parallel",
    Retry: [{ MaxAttempts: 2, IntervalSeconds: 1, MaxDelaySeconds: 1 }],
  });
});

test("only a stage under a handler has a Catch, and nothing leads to a Fail state", () => {
  const definition = machine(a.orElse(b).pipe(c));
  expect(definition.States.a.Catch.map(({ Next }) => Next)).toEqual(["b", "a crashed"]);
  expect(definition.States.c.Catch).toBeUndefined();
  expect(JSON.stringify(definition)).not.toContain('"Fail"');
});

test("only the branch that config chooses is deployed", () => {
  const pipeline = ifConfig((config) => config.fast)
    .do(a)
    .else(b);
  expect(Object.keys(machine(pipeline, { config: { fast: false } }).States)).toEqual([
    "Start run",
    "b",
    "Already started",
    "Finish run",
  ]);
});

test("state names are unique, at most 80 characters, and never an expression", () => {
  const long = stage("é".repeat(150), (value) => value);
  const names = Object.keys(
    machine(
      long.pipe(
        long,
        stage("{% $x %}", (n) => n),
        stage("Start run", (n) => n),
      ),
    ).States,
  );
  expect(names).toEqual(
    expect.arrayContaining(["é".repeat(80), `${"é".repeat(76)} (2)`, "_% _x %_", "Start run", "Start run (2)"]),
  );
});

test("only a poll that could fill the history gets the states with which to go on in other executions", () => {
  const daily = (everyMs) => poll(a, { until: () => false, everyMs, timeoutMs: 86_400_000 });
  expect(outline(machine(daily(35_000)))).toContain("legs of poll(a): Map");
  expect(outline(machine(daily(40_000))).filter((state) => state.endsWith("Map"))).toEqual([]);
});

test.for([
  [task("crawl"), {}, 'Nothing fills task "crawl"'],
  [saga(a.undo(b)), { type: "express" }, '"saga of a" has to clean up even when its time is up, which an Express'],
  [withResource(a, b, c), { type: "express" }, '"withResource of a" has to clean up'],
  [a.pipe(sleepUntil(() => new Date())), { type: "express" }, '"sleepUntil after a" may wait for any time'],
  [sleep(400 * 86_400_000), {}, "more than a year"],
  [a, { config: { text: "x".repeat(40_000) } }, "over 32 KiB"],
  [
    callback("approve", () => {}, { timeoutMs: 1000 }),
    { type: "express" },
    '"approve" waits for a reply, which an Express',
  ],
  [a.pipe(sleep(300_000)), { type: "express" }, '"sleep after a" may wait for five minutes'],
  [
    task("glue"),
    { type: "express", tasks: new Map([["glue", { Resource: "arn:aws:states:::glue:startJobRun.sync" }]]) },
    "waits for a job",
  ],
  [Array.from({ length: 2000 }).reduce((chain) => chain.pipe(a), constant(1)), {}, "the limit is 1 MB"],
])("what Step Functions could not run is refused: %#", ([pipeline, options, message]) => {
  expect(() => machine(pipeline, options)).toThrow(message);
});

test("a job's timeout needs a timeout on each task that a saga would wait for", () => {
  const glue = { Resource: "arn:aws:states:::glue:startJobRun.sync" };
  const machineWith = (pipeline, state) => () =>
    synthesize(planJob(job("test", pipeline, { timeoutMs: 60_000 }), {}), {
      functionArn: (step = "control") => step,
      configJson: "{}",
      tasks: new Map([["glue", state]]),
    });
  expect(machineWith(saga(task("glue").undo(a)), glue)).toThrow(/Task "glue" .* Give the task a taskTimeout/);
  expect(machineWith(saga(task("glue").undo(a)), { ...glue, TimeoutSeconds: 600 })).not.toThrow();
  expect(machineWith(task("glue").pipe(saga(b.undo(a))), glue)).not.toThrow();
});

test("any number of attempts is accepted if a deadline or the backoff keeps them few", () => {
  for (const limit of [{ deadlineMs: 3_600_000, backoffFactor: 1 }, { backoffFactor: 2 }]) {
    expect(machine(a.withRetry({ maxAttempts: 1_000_000, ...limit })).States.a.Type).toBe("Task");
  }
});
