// A chain that has run a thousand times is unrolled, and must go on behaving as before.
import { join } from "node:path";
import { each, effects, stage } from "stepline";
import { expect, onTestFinished, test } from "vitest";
import { createProject, ROOT } from "./project.ts";

interface Trip {
  readonly visited: string[];
  readonly throwAt?: number;
  readonly waitAt?: number;
}

const LENGTH = 40;
const positions = Array.from({ length: LENGTH }, (_, at) => at);
const trips = (count: number) => Array.from({ length: count }, (): Trip => ({ visited: [] }));

function visit(trip: Trip, at: number, note: string) {
  if (at === trip.throwAt) throw new RangeError(`at ${at}`);
  const next = { ...trip, visited: [...trip.visited, note] };
  return at === trip.waitAt ? Promise.resolve(next) : next;
}

const build = () =>
  positions
    .map((at) =>
      at % 3
        ? stage(`s${at}`, (trip: Trip) => visit(trip, at, `${at}`))
        : stage(`s${at}`, (trip: Trip, { attempt, idempotencyKey }) => visit(trip, at, `${attempt} ${idempotencyKey}`)),
    )
    .reduce((a, b) => a.pipe(b));

const awkward = positions.flatMap((at): Trip[] => [
  { visited: [], throwAt: at },
  { visited: [], waitAt: at },
  { visited: [], waitAt: at, throwAt: at + 1 },
]);

test("values, contexts, waits, retries and blame are those of a cold chain", async () => {
  const list = () =>
    each(
      build()
        .withRetry({ initialDelayMs: 0 })
        .onFailure(({ stage, item, message }) => ({ stage, item, message })),
    );
  const hot = list();
  await hot.run(trips(2000));
  const outcomes = await hot.run(awkward, { runId: "r" });
  expect(outcomes).toEqual(await list().run(awkward, { runId: "r" }));
  expect(outcomes[51]).toEqual({ stage: "s17", item: [51], message: "at 17" });
});

test("a synchronous run still refuses a promise by name", () => {
  const run = build().compile(effects.sync);
  for (const trip of trips(2000)) run(trip);
  for (const at of positions) expect(() => run({ visited: [], waitAt: at })).toThrow(`"s${at}" is asynchronous`);
});

test("it keeps running where code generation is forbidden", () => {
  const project = createProject({
    "main.js": `import { constant, each } from ${JSON.stringify(join(ROOT, "lib/pipeline/index.ts"))};
      console.log((await each(constant(1).map(String)).run(new Array(2000))).join("").length);`,
  });
  onTestFinished(project.remove);
  expect(project.node("--disallow-code-generation-from-strings", "--import", "tsx", "main.js").printed).toBe("2000");
});
