import { describe, expect, it } from "vitest";
import { bundle, call, installed, project, textOf } from "./project.ts";

const IMPORTS = 'import { all, callback, eachPar, job, stage } from "stepline";';
const heavy = installed("heavy", 'exports.weigh = () => "HEAVY"; exports.Scale = class {};');

function holders(functions, marker) {
  return Object.keys(functions).filter((name) => textOf(functions[name]).includes(marker));
}

describe("what a function leaves out", () => {
  it("holds one body, with the helpers and packages that it uses", async () => {
    const functions = await bundle(
      project({
        ...heavy,
        "stages.ts": `${IMPORTS}
          import { weigh } from "heavy";
          enum Unit { Gram = "ENUM" }
          class Reading { static unit = Unit.Gram; }
          export function describeIt() { return [weigh(), Reading.unit, "HELPER"]; }
          export const a = stage.extract("a", describeIt);`,
        "job.ts": `${IMPORTS}
          export * from "./stages.ts";
          import { a } from "./stages.ts";
          const ask = callback("ask", () => "SEND", { timeoutMs: 1000 });
          const other = job("other", stage("c", () => "OTHER_JOB"));
          import { Scale } from "heavy";
          const unused = () => Scale;
          export default job("j", a.pipe(all({ b: eachPar(2, stage("b", () => "BODY_B")), ask })).map(() => "A_MAP"));
          export { other as zOther };`,
      }),
    );
    for (const marker of ["HEAVY", "HELPER", "ENUM"]) expect(holders(functions, marker)).toEqual(["a"]);
    expect(holders(functions, "BODY_B")).toEqual(["b"]);
    expect(holders(functions, '"SEND"')).toEqual(["ask"]);
    expect(holders(functions, "OTHER_JOB")).toEqual([]);
    expect(holders(functions, "A_MAP")).toEqual(["a", "b", "ask", "control"]);
    expect(call(functions.a, "a").output).toEqual(["HEAVY", "ENUM", "HELPER"]);
    expect(call(functions.b, "b").output).toBe("BODY_B");
    expect(call(functions.b, "a").error).toMatch(/only in its own Lambda/);
  });

  it("holds nothing of the stages that it needs, undoes or shares a loop with", async () => {
    const functions = await bundle(
      project({
        ...heavy,
        "job.ts": `${IMPORTS}
          import { loop, saga } from "stepline";
          import { weigh } from "heavy";
          const a = stage("a", () => [weigh(), "BODY_A"]);
          const b = stage("b", (_, context, { rates }) => [rates, "BODY_B"], { needs: { rates: a } });
          const c = stage("c", () => "UNDOES_A");
          export default job("j", loop(saga(a.undo(c).pipe(b)), { until: () => true }));`,
      }),
    );
    for (const marker of ["HEAVY", "BODY_A"]) expect(holders(functions, marker)).toEqual(["a"]);
    expect(holders(functions, "BODY_B")).toEqual(["b"]);
    expect(holders(functions, "UNDOES_A")).toEqual(["c"]);
  });

  it("drops other stages' schemas and AWS clients, and keeps codecs and the job's and callbacks' schemas", async () => {
    const functions = await bundle(
      project({
        "job.ts": `${IMPORTS}
          import { S3Client } from "@aws-sdk/client-s3";
          import { z } from "zod";
          const s3 = new S3Client({ region: process.env.SOME_REGION ?? "client-region" });
          const Base = z.object({ id: z.literal("STAGE_SCHEMA") });
          const input = Base.extend({ n: z.coerce.number(), other: Base.shape.id.optional() });
          const a = stage("a", () => s3.config.region(), { input, codec: { encode: () => "CODEC", decode: (x) => x } });
          const ask = callback("ask", () => 1, { timeoutMs: 1000, output: z.literal("REPLY_SCHEMA") });
          export default job("j", a.pipe(ask), { input: z.literal("JOB_SCHEMA") });`,
      }),
    );
    for (const marker of ["STAGE_SCHEMA", "client-region"]) expect(holders(functions, marker)).toEqual(["a"]);
    for (const marker of ["CODEC", "REPLY_SCHEMA", "JOB_SCHEMA"]) expect(holders(functions, marker)).toHaveLength(3);
    expect(call(functions.a, "a").output).toBe("client-region");
  });

  it("holds only the parts of Zod that are used, or all of it if `z` is passed around", async () => {
    const functions = await bundle(
      project({
        "job.ts": `${IMPORTS}
          import { z } from "zod";
          const a = stage("a", (x) => z.object({ n: z.coerce.number() }).safeParse(x).error.issues[0].message);
          export default job("j", a.pipe(stage("b", () => "locales" in z)));`,
      }),
    );
    expect(holders(functions, "Entrada inv")).toEqual(["b"]);
    expect(call(functions.a, "a", { n: "x" }).output).toBe("Invalid input: expected number, received NaN");
    expect(call(functions.b, "b").output).toBe(true);
  });

  it("drops the members of a namespace that only another stage looks into", async () => {
    const functions = await bundle(
      project({
        "formats.ts": 'export const csv = () => "FORMAT";',
        "job.ts": `${IMPORTS} import * as formats from "./formats.ts";
          export default job("j", stage("a", (name) => formats[name]()).pipe(stage("b", () => 1)));`,
      }),
    );
    expect(holders(functions, '"FORMAT"')).toEqual(["a"]);
    expect(call(functions.a, "a", "csv").output).toBe("FORMAT");
  });

  it("holds no CDK, esbuild or local runner", async () => {
    const { a } = await bundle(project({ "job.ts": `${IMPORTS} export default job("j", stage("a", () => 1));` }));
    expect(textOf(a)).not.toMatch(/aws-cdk-lib|esbuild|dynalite|"T1006"|@viz-js/);
  });
});

describe("what a function keeps, because leaving it out could be wrong", () => {
  const b = 'const b = stage("b", (n) => n + 1);';
  it.each([
    ["a stage run by another", `${b} const a = stage("a", () => b.run(1));`],
    ["a stage run through a pipeline", `${b} const p = b.map((n) => n); const a = stage("a", () => p.run(1));`],
    ["a stage whose node is read", `${b} const { fn } = b.node; const a = stage("a", () => fn(1));`],
    ["a stage compiled at load", `${b} const f = b.compile(effects.sync); const a = stage("a", () => f(1));`],
    ["a stage in a list", `${b} const [f] = [b].map((s) => () => s.run(1)); const a = stage("a", f);`],
    ["a stage handed to a function", `${b} const use = (s) => () => s.run(1); const a = stage("a", use(b));`],
    [
      "a stage handed to the user's own pipe",
      `${b} let s; const own = { pipe(x) { s = x; } }; const no = own.pipe(b); const a = stage("a", () => s.run(1));`,
    ],
    ["a stage found by eval", `${b} const a = stage("a", () => eval("b").run(1));`],
    ["a stage from a factory", `${b} const make = (name, n) => stage(name, () => n); const a = make("a", 2);`],
    ["a computed name", `${b} const name = "a"; const a = stage(name, () => 2);`],
    [
      "the user's own function called stage",
      `${b} const a = ((stage) => stage("x", () => 2))((_, fn) => real("a", fn));`,
    ],
    [
      "a body that is made with a side effect",
      'let n = 1; const make = () => (n++, () => 0); const b = stage("b", make()); const a = stage("a", () => n);',
    ],
    [
      "a side effect in a declaration that only another stage uses",
      'let n = 1; const bump = () => n++; const v = bump(); const b = stage("b", () => v), a = stage("a", () => n);',
    ],
    [
      "a class that registers itself",
      'let n = 1; class C { static { n++; } } const b = stage("b", () => C); const a = stage("a", () => n);',
    ],
    ...["const v = ids.next", "const { next: v } = ids", "const v = { ...ids }"].map((read) => [
      `a getter that counts: ${read}`,
      `let n = 1; const ids = { get next() { return n++; } }; ${read}; const b = stage("b", () => v), a = stage("a", () => n);`,
    ]),
    [
      "an iterator that a Set uses up",
      'const it = [1].values(), v = new Set(it); const b = stage("b", () => v), a = stage("a", () => it.next().value ?? 2);',
    ],
    ...['z.enum(["x"]).options', "b.stages", "stage('c', () => [1]).compile(effects.sync)()"].map((list) => [
      `a map with a side effect over ${list}`,
      `${b} let n = 1; const v = ${list}.map(() => n++); const a = stage("a", () => n);`,
    ]),
  ])("%s", async (_, code) => {
    const imports = 'import { effects, job, stage, stage as real } from "stepline"; import { z } from "zod";';
    const functions = await bundle(project({ "job.ts": `${imports} ${code} export default job("j", a.pipe(b));` }));
    expect(call(functions.a, "a")).toEqual({ output: 2 });
  });

  it("a stage beside one from a factory is still sliced", async () => {
    const code = `${IMPORTS} const make = (name) => stage(name, () => 1);
      export default job("j", make("a").pipe(stage("b", () => "BODY_B")));`;
    expect(holders(await bundle(project({ "job.ts": code })), "BODY_B")).toEqual(["b"]);
  });

  it("bare imports and packages that declare side effects, in their order among the user's own", async () => {
    const note = (name) => `(globalThis.order ??= []).push("${name}"); exports.x = 1;`;
    const functions = await bundle(
      project({
        ...installed("bare", note("bare"), { sideEffects: false }),
        ...installed("declared", note("declared"), { sideEffects: true }),
        ...installed("plain", note("plain"), { sideEffects: false }),
        "setup.ts": 'globalThis.order.push("setup");',
        "job.ts": `${IMPORTS}
          import "bare";
          import "./setup.ts";
          import { x } from "declared";
          import { x as y } from "plain";
          export default job("j", stage("a", () => globalThis.order).pipe(stage("b", () => [x, y, globalThis.order])));`,
      }),
    );
    expect(call(functions.a, "a").output).toEqual(["bare", "setup", "declared"]);
    expect(call(functions.b, "b").output).toEqual([1, 1, ["bare", "setup", "declared", "plain"]]);
  });
});
