// Compiled, never run: types.test.ts hands this file to the compiler.
import {
  all,
  allPar,
  type Context,
  callback,
  constant,
  type Either,
  each,
  eachPar,
  effects,
  either,
  type InputOf,
  ifConfig,
  type Job,
  job,
  type ListOutcome,
  left,
  loop,
  type NeedsOf,
  type OutputOf,
  type Pipeline,
  paginate,
  pair,
  pairPar,
  poll,
  previous,
  type Result,
  right,
  runInput,
  type StageError,
  type Step,
  saga,
  sequence,
  sleep,
  sleepUntil,
  stage,
  task,
  type Undone,
  waitFor,
  withResource,
} from "stepline";
import { withTypes } from "stepline/inspect";
import { z } from "zod";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

/** `of(value).is<Type>()` compiles only if the value has exactly that type. */
declare function of<Actual>(value: Actual): {
  is<Expected>(...mismatch: Same<Actual, Expected> extends true ? [] : [actual: Actual]): void;
};

// @ts-expect-error: the assertion itself tells a wider type from the exact one
of(5 as number).is<unknown>();
// @ts-expect-error: and `any` from anything else
of(JSON.parse("5")).is<number>();

const five = stage("five", () => 5);
const double = stage("double", (n: number) => n * 2);
const show = stage("show", async (n: number) => `${n}`);
const size = stage("size", (text: string) => text.length);

// Stages and chains
of(five).is<Pipeline<unknown, number>>();
of(show).is<Pipeline<number, string>>();
of(stage.load("save", (_: string) => {})).is<Pipeline<string, void>>();
of(constant(5)).is<Pipeline<unknown, number>>();
of(five.pipe(double, show, size)).is<Pipeline<unknown, number>>();
of(double.pipe(five)).is<Pipeline<number, number>>();
of(double.pipe(constant("a"), size)).is<Pipeline<number, number>>();
of(double.map(async (n) => [n])).is<Pipeline<number, number[]>>();
of(double.tap((n) => of(n).is<number>())).is<Pipeline<number, number>>();
// @ts-expect-error: a number is not a string
five.pipe(size);
// @ts-expect-error: a string is not a number
five.pipe(show, double);
// @ts-expect-error: a bare function is not a step
five.pipe((n: number) => n);
// @ts-expect-error: the next stage does not take undefined
stage("maybe", (): number | undefined => 1).pipe(double);

// Inline stages take their input type from the step before
of(five.pipe(stage("a", (n) => [n]))).is<Pipeline<unknown, number[]>>();
of(
  five.pipe(
    show,
    stage("a", (text) => ({ text })),
    stage("b", async ({ text }) => text.length > 1),
  ),
).is<Pipeline<unknown, boolean>>();
of(constant([1]).pipe(each(stage("a", (n) => n.toFixed())))).is<Pipeline<unknown, string[]>>();
of(five.pipe(stage("a", (n, { attempt }) => n + attempt))).is<Pipeline<unknown, number>>();
// @ts-expect-error: a number has no length
five.pipe(stage("a", (n) => n.length));

// Running
of(five.run()).is<Promise<number>>();
of(show.run(1)).is<Promise<string>>();
of(double.compile(effects.sync)(1)).is<number>();
of(double.compile(effects.result)(1)).is<Result<number>>();
of(show.compile(effects.promise)(1)).is<Promise<string>>();
// @ts-expect-error: the input is missing
double.run();
// @ts-expect-error: the input is not a number
double.run("1");
// @ts-expect-error: nor here
double.compile(effects.sync)("1");

// Tuples and records
of(
  all(
    stage("a", () => 1),
    stage("b", () => "b"),
  ),
).is<Pipeline<unknown, [number, string]>>();
of(all({ a: stage("a", () => 1), wait: sleep(1) })).is<Pipeline<unknown, { a: number; wait: unknown }>>();
of(
  sequence(
    stage("a", () => 1),
    sleep(1),
    five,
  ),
).is<Pipeline<unknown, number>>();
of(
  job(
    "a",
    stage("a", () => 1),
  ),
).is<Job<unknown, number, unknown>>();
of(all(double, show)).is<Pipeline<number, [number, string]>>();
of(allPar(five, show)).is<Pipeline<number, [number, string]>>();
of(all({ double, show })).is<Pipeline<number, { double: number; show: string }>>();
of(all(...[double, double].slice(1))).is<Pipeline<number, number[]>>();
of(pair(show, size)).is<Pipeline<readonly [number, string], [string, number]>>();
of(all(double, show).pipe(pairPar(show, size))).is<Pipeline<number, [string, number]>>();
of(sequence(double, five, show)).is<Pipeline<number, string>>();
of(
  five.pipe(
    all(double, double),
    stage("sum", ([a, b]) => a + b),
  ),
).is<Pipeline<unknown, number>>();
const byId = stage("byId", (row: { id: number }) => row.id);
const byName = stage("byName", (row: { name: string }) => row.name);
of(all(byId, byName)).is<Pipeline<{ id: number } & { name: string }, [number, string]>>();
// @ts-expect-error: one branch does not take a number
five.pipe(all(double, size));
// @ts-expect-error: nor here
five.pipe(all({ double, size }));
// @ts-expect-error: nor here
five.pipe(sequence(double, size));
// @ts-expect-error: the elements are the other way round
all(double, show).pipe(pair(size, show));

// Lists
of(each(show)).is<Pipeline<readonly number[], string[]>>();
of(eachPar(4, each(show))).is<Pipeline<readonly (readonly number[])[], string[][]>>();
of(eachPar(4, show, { key: (n) => n.toFixed(), ahead: 8, perLambda: 1 })).is<Pipeline<readonly number[], string[]>>();
of(each(show, { tolerate: { count: 1 } })).is<Pipeline<readonly number[], ListOutcome<number, string>>>();
const tolerant = eachPar(4, show, { key: (n) => n, tolerate: { percent: 1 } });
of(tolerant.map(({ succeeded }) => succeeded)).is<Pipeline<readonly number[], string[]>>();
of(tolerant.map(({ failed }) => failed)).is<
  Pipeline<readonly number[], { readonly index: number; readonly input: number; readonly error: StageError }[]>
>();
// @ts-expect-error: a key is a string or a number
each(show, { key: (n) => ({ n }) });
// @ts-expect-error: the key is of another item
each(show, { key: (text: string) => text });
// @ts-expect-error: a count or a percentage, not both
each(show, { tolerate: { count: 1, percent: 1 } });
// @ts-expect-error: a list that tolerates gives no array
each(show, { tolerate: { count: 1 } }).pipe(each(size));
// @ts-expect-error: a number is not a list
five.pipe(each(double));
// @ts-expect-error: the items are not numbers
constant(["a"]).pipe(each(double));

// Branches
const mixed = stage("mixed", (): string | number | null => 1);
const isText = (value: unknown): value is string => typeof value === "string";
of(
  mixed
    .if(isText)
    .do(size)
    .elseIf((value) => value === null)
    .do(constant(false))
    .else(show),
).is<Pipeline<unknown, string | number | boolean>>();
of(
  mixed
    .if((value) => typeof value === "number")
    .do(stage("a", (n) => [n]))
    .else(stage("b", (rest) => ({ rest }))),
).is<Pipeline<unknown, number[] | { rest: string | null }>>();
of(
  double
    .if((n) => n > 1)
    .do(show)
    .else(double),
).is<Pipeline<number, string | number>>();
of(
  double
    .if(async (n) => n > 1)
    .do(show)
    .else(show),
).is<Pipeline<number, string>>();
type Shape = { kind: "circle"; radius: number } | { kind: "square"; side: number };
of(
  task<void, Shape>("shape")
    .if((shape) => shape.kind === "circle")
    .do(stage("r", (circle) => circle.radius))
    .else(stage("s", (square) => square.side)),
).is<Pipeline<void, number>>();
// @ts-expect-error: a plain test narrows nothing
mixed.if((value) => String(value).length > 1).do(size);
// @ts-expect-error: null is left over
mixed.if(isText).do(size).else(double);
// @ts-expect-error: it is no pipeline before its else
five.pipe(double.if((n) => n > 1).do(show));
const parse = stage("parse", (text: string) => (text ? right(Number(text)) : left("empty")));
of(either(size, show)).is<Pipeline<Either<string, number>, string | number>>();
of(parse.pipe(either(size, double))).is<Pipeline<string, number>>();
// @ts-expect-error: the sides are swapped
parse.pipe(either(double, size));

// Failures
of(five.orElse(double)).is<Pipeline<number, number>>();
of(double.orElse(show)).is<Pipeline<number, string | number>>();
of(double.orElse(constant(null))).is<Pipeline<number, number | null>>();
of(double.orElse(stage("a", (n) => n.toFixed()))).is<Pipeline<number, string | number>>();
of(double.onFailure(async (error) => error)).is<Pipeline<number, number | StageError>>();
of(show.onFailure((_error, _context, input) => input)).is<Pipeline<number, string | number>>();
of(show.pipe(size).onFailure((_error, _context, input) => [input])).is<Pipeline<number, number | number[]>>();
// @ts-expect-error: the handler gets the input of what failed, not its output
show.onFailure((_error, _context, input: string) => input);
of(show.withRetry({ on: [RangeError, "Throttled"] }, {})).is<Pipeline<number, string>>();
// @ts-expect-error: the alternative cannot take the same input
five.pipe(double.orElse(size));
// @ts-expect-error: there is no such option
show.withRetry({ retries: 2 });

// Config
type Bucket = { bucket: string };
type Limit = { limit: number };
const read = stage("read", (n: number, { config }: Context<Bucket>) => config.bucket + n);
const cut = stage("cut", (text: string, { config }: Context<Limit>) => text.slice(config.limit));
const needy = read.pipe(cut);
of(needy).is<Pipeline<number, string, Bucket & Limit>>();
of(all(read, double, show.pipe(cut))).is<Pipeline<number, [string, number, string], Bucket & Limit>>();
of(each(read)).is<Pipeline<readonly number[], string[], Bucket>>();
of(read.map((_, { config }: Context<Limit>) => config.limit)).is<Pipeline<number, number, Bucket & Limit>>();
of(
  read
    .if((_, { config }: Context<Limit>) => config.limit > 1)
    .do(size)
    .else(size),
).is<Pipeline<number, number, Bucket & Limit>>();
of(five.pipe(stage("a", (n, { config }: Context<Limit>) => n + config.limit))).is<Pipeline<unknown, number, Limit>>();
of(needy.provide({ bucket: "b", limit: 1 })).is<Pipeline<number, string>>();
of(read.provide({ bucket: "b" }).pipe(cut)).is<Pipeline<number, string, Limit>>();
of(
  ifConfig<Limit>((config) => config.limit > 1)
    .do(read)
    .elseIfConfig((config) => config.limit > 0)
    .do(double)
    .else(five),
).is<Pipeline<number, string | number, Limit & Bucket>>();
stage("optional", (n: number, { config }: Context<{ scale?: number }>) => n * (config.scale ?? 1)).run(1);
// @ts-expect-error: config is not provided
needy.run(1);
// @ts-expect-error: nor here
needy.compile(effects.sync);
// @ts-expect-error: half of it is missing
needy.provide({ bucket: "b" });

// Schemas and codecs
const Row = z.object({ id: z.string().transform(Number) });
of(stage("a", (row) => row.id, { input: Row })).is<Pipeline<{ id: string }, number>>();
of(stage("a", (text: string): unknown => JSON.parse(text), { output: Row })).is<Pipeline<string, { id: number }>>();
of(constant({ id: "1" }).pipe(stage("a", (row) => row.id, { input: Row }))).is<Pipeline<unknown, number>>();
of(
  stage("a", async (text: string) => new URL(text), {
    codec: { encode: (url) => url.href, decode: (href) => new URL(href) },
  }),
).is<Pipeline<string, URL>>();
of(
  stage("a", (text: string) => new URL(text), { codec: { encode: String, decode: (href: string) => new URL(href) } }),
).is<Pipeline<string, URL>>();
// @ts-expect-error: the schema gives a number
stage("a", (row: { id: string }) => row.id, { input: Row });
// @ts-expect-error: the codec decodes to another type
stage("a", (text: string) => new URL(text), { codec: { encode: String, decode: (href: string) => href } });
// @ts-expect-error: decode does not take what encode gives
stage("a", (text: string) => new URL(text), { codec: { encode: () => 1, decode: (href: string) => new URL(href) } });

// Waits and tasks
of(five.pipe(sleep(1))).is<Pipeline<unknown, number>>();
of(five.pipe(show, sleep(1), size, sleep(1), show)).is<Pipeline<unknown, string>>();
of(poll(show, { until: (text) => text.length > 1, everyMs: 1, timeoutMs: 1 })).is<Pipeline<number, string>>();
of(five.pipe(poll(read, { until: (text) => text === "", everyMs: 1, timeoutMs: 1 }))).is<
  Pipeline<unknown, string, Bucket>
>();
of(callback("a", (_: number, { token }) => token, { timeoutMs: 1, output: z.boolean() })).is<
  Pipeline<number, boolean>
>();
of(callback<number, string>("a", () => {}, { timeoutMs: 1 })).is<Pipeline<number, string>>();
of(five.pipe(callback("a", (n) => n.toFixed(), { timeoutMs: 1 }))).is<Pipeline<unknown, unknown>>();
of(five.pipe(task<number, string>("a"), size)).is<Pipeline<unknown, number>>();
of(task("a", { input: z.string(), output: z.number() })).is<Pipeline<string, number>>();
// @ts-expect-error: sleep passes the number on
five.pipe(sleep(1), size);
// @ts-expect-error: until gets a string
poll(show, { until: (n: number) => n > 1, everyMs: 1, timeoutMs: 1 });
// @ts-expect-error: a callback needs a timeout
callback("a", () => {}, {});
// @ts-expect-error: the task takes a string
five.pipe(task<string, string>("a"));

// Loops
of(loop(double, { until: (n) => n > 9 })).is<Pipeline<number, number>>();
of(
  five.pipe(
    loop(
      stage("a", (n) => n + 1),
      { until: (n) => n > 9 },
    ),
  ),
).is<Pipeline<unknown, number>>();
of(
  loop(
    stage("a", (n: number | undefined) => (n ?? 0) + 1),
    { until: (n) => n > 9 },
  ),
).is<Pipeline<number | undefined, number>>();
of(loop(read.pipe(size), { until: (n, { config }: Context<Limit>) => n > config.limit })).is<
  Pipeline<number, number, Bucket & Limit>
>();
// @ts-expect-error: the output is the next input, and a string is not a number
loop(show, { until: () => true });
// @ts-expect-error: until gets a number
loop(double, { until: (text: string) => text === "" });
// @ts-expect-error: a loop needs an until
loop(double, {});

const pages = stage("pages", async (at: number) => ({ page: `${at}`, next: at < 3 ? at + 1 : null }));
of(paginate(pages, size)).is<Pipeline<number, number[]>>();
of(
  paginate(
    pages.withRetry(),
    stage("a", (page) => [page]),
  ),
).is<Pipeline<number, string[][]>>();
of(five.pipe(paginate(pages, size.pipe(read), { maxRounds: 9 }))).is<Pipeline<unknown, string[], Bucket>>();
of(
  five.pipe(
    paginate(
      stage("a", (at) => ({ page: [at], next: at + 1 })),
      each(show),
    ),
  ),
).is<Pipeline<unknown, string[][]>>();
of(
  paginate(
    stage("a", (at: number) => (at < 3 ? { page: "a", next: 4 } : { page: "b" })),
    size,
  ),
).is<Pipeline<number, number[]>>();
of(
  paginate(
    stage("a", (token?: string) => ({ page: 1, next: token })),
    show,
  ),
).is<Pipeline<string | undefined, string[]>>();
// @ts-expect-error: the fetch gives no page
paginate(double, show);
// @ts-expect-error: the body does not take the page
paginate(pages, double);
paginate(
  // @ts-expect-error: the fetch does not take its own next
  pages.map(({ page }) => ({ page, next: page })),
  size,
);
paginate(
  // @ts-expect-error: it would end after one page
  pages.map(({ page, next }) => ({ page, nextCursor: next })),
  size,
);

// Needs, and what a run knows
of(runInput<Date>()).is<Pipeline<unknown, Date>>();
of(previous<Date>()).is<Pipeline<unknown, Date | undefined>>();
stage(
  "a",
  (_: number, _context, needs) =>
    of(needs).is<{ readonly text: string; readonly last: Date | undefined; readonly n: 1 }>(),
  {
    needs: { text: show, last: previous<Date>(), n: runInput<1>() },
  },
);
of(five.pipe(stage("a", (n, _, { text }) => text.repeat(n), { needs: { text: read } }))).is<
  Pipeline<unknown, string>
>();
of(stage("a", (row, _, { n }) => row.id + n, { input: Row, needs: { n: five } })).is<
  Pipeline<{ id: string }, number>
>();
// @ts-expect-error: no need has that name
stage("a", (_: number, _context, { m }) => m, { needs: { n: five } });
// @ts-expect-error: the need is a number
stage("a", (_: number, _context, { n }: { n: string }) => n, { needs: { n: five } });
// @ts-expect-error: a need is a step
stage("a", () => 1, { needs: { n: 5 } });
// @ts-expect-error: a first run has no previous output
previous<number>().pipe(double);

// Sagas and resources
of(show.undo(stage("a", (undone) => of(undone).is<Undone<number, string>>()))).is<Pipeline<number, string>>();
of(saga(double.undo(five.pipe(read)).pipe(show))).is<Pipeline<number, string, Bucket>>();
of(five.pipe(saga(show.undo(five)), size)).is<Pipeline<unknown, number>>();
of(withResource(show, size, size.pipe(read))).is<Pipeline<number, number, Bucket>>();
of(
  withResource(
    show,
    stage("a", (text) => [text]),
    stage("b", (text) => of(text).is<string>()),
  ),
).is<Pipeline<number, string[]>>();
// @ts-expect-error: an undo gets the input and the output together
show.undo(size);
// @ts-expect-error: a step that did not finish has no output
show.undo(stage("a", ({ output }: { output: string }) => output));
// @ts-expect-error: the body does not take the resource
withResource(five, size, double);
// @ts-expect-error: the release gets the resource, not the body's output
withResource(five, show, size);

// Times
of(
  five.pipe(
    sleepUntil((n) => new Date(n)),
    show,
  ),
).is<Pipeline<unknown, string>>();
of(sleepUntil((_: string, { config }: Context<Limit>) => new Date(config.limit))).is<Pipeline<string, string, Limit>>();
of(show.withRetry({ retryAfterMs: (error) => error.response?.waitMs })).is<Pipeline<number, string>>();
of(job("a", show, { timeoutMs: 1 })).is<Job<number, string, unknown>>();
// @ts-expect-error: a number is not a Date
five.pipe(sleepUntil((n) => n));
// @ts-expect-error: a wait is a number
show.withRetry({ retryAfterMs: (error) => error.message });

// Signals
of(waitFor<string>("a", { timeoutMs: 1 })).is<Pipeline<unknown, string>>();
of(waitFor("a", { key: (n: number) => `${n}`, timeoutMs: 1, output: z.date() })).is<Pipeline<number, Date>>();
of(five.pipe(waitFor("a", { key: (n) => n.toFixed(), timeoutMs: 1, output: z.date() }))).is<Pipeline<unknown, Date>>();
of(five.pipe(waitFor<string>("a", { key: (n) => n.toFixed(), timeoutMs: 1 }), size)).is<Pipeline<unknown, number>>();
// @ts-expect-error: the key is made from a string
five.pipe(waitFor<Date, string>("a", { key: (text) => text, timeoutMs: 1 }));
// @ts-expect-error: a key is a string
waitFor("a", { key: (n: number) => n, timeoutMs: 1 });

// Jobs
of(job("a", show, { concurrency: { limit: 1, key: (n) => n.toFixed() } }).run(1)).is<Promise<string>>();
// @ts-expect-error: a key is a string
job("a", show, { concurrency: { limit: 1, key: (n) => n } });
of(job("a", needy)).is<Job<number, string, Bucket & Limit>>();
of(job("a", byId, { input: Row })).is<Job<{ id: string }, number, unknown>>();
of(job("a", five, { schedule: { cron: "0 0 * * *" } })).is<Job<unknown, number, unknown>>();
// @ts-expect-error: the schema gives what the pipeline does not take
job("a", byName, { input: Row });

// The wide types take anything; narrower ones do not
export const jobs: Job[] = [job("a", needy), job("a", five), job("a", byId, { input: Row })];
export const pipelines: Pipeline<never, unknown, never>[] = [needy, five, each(show)];
export const steps: Step<never, unknown, never>[] = pipelines;
export const wider: Pipeline<1, string | null, Bucket & Limit> = read;
// @ts-expect-error: its need of config would be forgotten
export const forgetful: Pipeline<number, string> = read;
// @ts-expect-error: the job gives a string
export const wrong: Job<number, number> = job("a", show);
declare const parts: [InputOf<typeof read>, OutputOf<typeof read>, NeedsOf<typeof read>];
of(parts).is<[number, string, Bucket]>();
of(withTypes(read)).is<Promise<Pipeline<number, string, Bucket>>>();
