import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { all, callback, each, job, stage, task } from "stepline";
import { toSvg, withTypes } from "stepline/inspect";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { double, five } from "../pipeline/helpers.ts";
import { createProject, ROOT } from "../pipeline/project.ts";

interface Order {
  id: string;
}

const signatures = ({ stages }: Pick<typeof five, "stages">) => stages.map((s) => `${s.name}: ${s.in} -> ${s.out}`);

describe("withTypes", () => {
  test("fills in annotated, inferred, awaited and validated types, from several files", async () => {
    const pipeline = five.pipe(
      stage.extract("naïve 🙂", async (n): Promise<Order[]> => [{ id: `${n}` }]),
      each(stage("pick", (order) => ({ order, at: new Date() }))),
      all({ count: stage("count", (rows: unknown[]) => rows.length || undefined) }),
      stage("text", (counted) => `${counted.count}`),
      stage("parse", (n) => [n, "x"] as const, { input: z.string().transform(Number) }),
      task<unknown, Map<string, Order>>("glue"),
      callback("ask", () => {}, { timeoutMs: 1, output: z.enum(["no", "yes"]) }),
    );
    expect(signatures(await withTypes(pipeline))).toEqual([
      "five: unknown -> number",
      "naïve 🙂: number -> Order[]",
      "pick: Order -> { order: Order; at: Date; }",
      "count: unknown[] -> number | undefined",
      "text: { count: number | undefined; } -> string",
      'parse: string -> readonly [number, "x"]',
      "glue: unknown -> Map<string, Order>",
      'ask: Map<string, Order> -> "no" | "yes"',
    ]);
  });

  test("gives an equal pipeline, and leaves the original alone", async () => {
    const pipeline = five.pipe(all(double, double.withRetry()));
    const typed = await withTypes(pipeline);
    expect(await typed.run()).toEqual([10, 10]);
    expect(typed.toDot({ showTypes: false })).toBe(pipeline.toDot());
    expect(typed.toDot()).toContain("double\\nnumber → number");
    expect(typed.toMermaid()).toContain("double<br>number → number");
    expect(pipeline.stages[0]).not.toHaveProperty("in");
    expect(job("both", all(typed, pipeline)).pipeline.stages).toHaveLength(6);
  });

  test("a factory's stage has the caller's types where that is certain, and otherwise the factory's", async () => {
    const scale = (by: number) => stage(`scale${by}`, (n: number) => n * by);
    function first<Item>(name: string) {
      return stage(name, (items: Item[]) => items[0]).withRetry();
    }
    const firstOf = <Item>(name: string) => first<Item>(name);
    const counted = <Item>() => stage("copy", (items: Item[]) => [...items]).map((items) => items.length);
    const pipeline = all(...[2].map(scale), first<Order>("order"), firstOf<Date>("date"), counted<Order>());
    expect(signatures(await withTypes(pipeline))).toEqual([
      "scale2: number -> number",
      "order: Order[] -> Order | undefined",
      "date: Date[] -> Date | undefined",
      "copy: Item[] -> Item[]",
    ]);
  });

  test("a stage with no source file is left without types", async () => {
    const generated: typeof five = new Function("stage", 'return stage("generated", () => 1)')(stage);
    expect(signatures(await withTypes(generated.pipe(double)))).toEqual([
      "generated: undefined -> undefined",
      "double: number -> number",
    ]);
  });

  test("takes a chain of 10,000 steps", async () => {
    const long = Array.from({ length: 10_000 }, (_, i) => stage(`s${i}`, (n: number) => n)).reduce((a, b) => a.pipe(b));
    expect((await withTypes(long)).stages.filter((s) => s.out === "number")).toHaveLength(10_000);
  });
});

describe("in a user's project", () => {
  const library = (entry: string) => JSON.stringify(join(ROOT, "lib", entry, "index.ts"));
  const rows = "export const rows = () => [{ id: 1, raw: Buffer.from([]) }];";
  const main = (specifier: string) => `
    import { stage } from ${library("pipeline")};
    import { withTypes } from ${library("inspect")};
    import { rows } from "${specifier}";
    const { stages } = await withTypes(stage("read", () => rows()[0]?.raw.length));
    console.log(stages[0].out);`;
  const config = (compilerOptions: object, rest = {}) => JSON.stringify({ compilerOptions, ...rest });

  test.each<[string, string, string, Record<string, string>]>([
    ["no tsconfig", "main.ts", "./src/rows", {}],
    ["JavaScript", "main.mjs", "./src/rows.ts", {}],
    [
      "path aliases",
      "main.ts",
      "@/rows",
      { "tsconfig.json": config({ paths: { "@/*": ["./src/*"] } }, { include: ["src", "main.ts"] }) },
    ],
    [
      "inherited settings that TypeScript 7 removed",
      "main.ts",
      "@/rows",
      {
        "tsconfig.json": '{ "extends": "./config/base.json", /* a comment */ }',
        "config/base.json": config({
          baseUrl: "../src",
          paths: { "@/*": ["*"] },
          moduleResolution: "node",
          target: "es5",
          downlevelIteration: true,
        }),
      },
    ],
    ["imports from baseUrl", "main.ts", "rows", { "tsconfig.json": config({ baseUrl: "src" }) }],
  ])("with %s", (_, entry, specifier, files) => {
    const project = createProject({ ...files, "src/rows.ts": rows, [entry]: main(specifier) });
    onTestFinished(project.remove);
    expect(project.node("--import", "tsx", entry).printed).toBe("number");
  });

  test("that has not installed stepline", async () => {
    const project = createProject({
      "job.ts": 'import { stage } from "stepline"; export default stage("one", () => [1]);',
    });
    onTestFinished(project.remove);
    const { default: pipeline } = await import(join(project.directory, "job.ts"));
    expect(signatures(await withTypes(pipeline))).toEqual(["one: unknown -> number[]"]);
  });

  test("neither the checker nor Graphviz is loaded until it is used", () => {
    const hooks = `export const resolve = (specifier, context, next) => {
      if (/^(typescript|get-tsconfig|@viz-js)/.test(specifier)) throw new Error("loaded " + specifier);
      return next(specifier, context);
    };`;
    const project = createProject({
      "hooks.js": hooks,
      "main.js": `(await import("node:module")).register("./hooks.js", import.meta.url);
        const { constant } = await import("${pathToFileURL(join(ROOT, "lib/pipeline/index.ts"))}");
        const { toSvg } = await import("${pathToFileURL(join(ROOT, "lib/inspect/index.ts"))}");
        await toSvg(constant(1)).catch((error) => console.log(error.message));`,
    });
    onTestFinished(project.remove);
    expect(project.node("--import", "tsx", "main.js").printed).toBe("loaded @viz-js/viz");
  });
});

test("toSvg draws a document in which names are text and steps have ids", async () => {
  const svg = await toSvg(five.pipe(stage("<script>\\N", () => 1)), { direction: "TB" });
  expect(svg).toMatch(/<g id="n_five__1" class="node stage">/);
  expect(svg).toContain(">&lt;script&gt;\\N<");
  expect(svg).not.toContain("<script>");
});
