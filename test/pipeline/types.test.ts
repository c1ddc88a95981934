import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createProject, TSCONFIG } from "./project.ts";

function compile(source: string) {
  const project = createProject({ "tsconfig.json": TSCONFIG, "main.ts": source });
  onTestFinished(project.remove);
  return project.compile();
}

test("types are inferred exactly, and mistakes do not compile", () => {
  expect(compile(readFileSync(new URL("types.ts", import.meta.url), "utf8"))).toEqual({ printed: "", status: 0 });
});

test("among 200 stages, a mismatch is one short error at the stage that is wrong", () => {
  const indices = Array.from({ length: 200 }, (_, i) => i);
  const define = (i: number) => `const s${i} = stage("s${i}", (row: { v${i}: number }) => ({ v${i + 1}: row.v${i} }));`;
  const use = (i: number) => `${i % 10 === 1 ? ".pipe(" : ""}s${i === 125 ? 7 : i}${i % 10 && i < 199 ? "," : ")"}`;
  const lines = ['import { stage } from "stepline";', ...indices.map(define), "s0", ...indices.slice(1).map(use)];
  const { printed } = compile(lines.join("\n"));
  expect(printed.match(/^main\.ts\(\d+/gm)).toEqual([`main.ts(${lines.indexOf("s7,", lines.indexOf("s124,")) + 1}`]);
  expect(printed).toContain("Property 'v7' is missing in type '{ v125: number; }'");
  expect(printed.split("\n").length).toBeLessThanOrEqual(5);
});

test("each usual mistake with a loop, a need or an undo is one short error that names its cause", () => {
  const mistakes = {
    "loop(show, { until: () => true })": "Type 'string' is not assignable to type 'number'",
    "paginate(show, show)": "is not assignable to type 'Page<unknown, number>'",
    "paginate(show.map((page) => ({ page, next: page })), five)": "Type 'string' is not assignable to type 'number'",
    "paginate(show.map((page) => ({ page, cursor: 1 })), five)": "The fetch must give { page, next }: it has no next.",
    'stage("a", (_: number, _c, { rate }) => rate, { needs: { rates: five } })':
      "Property 'rate' does not exist on type '{ readonly rates: number; }'",
    "show.undo(show)": "Type 'Undone<number, string>' is not assignable to type 'number'",
    'show.undo(stage("a", ({ output }) => output.length))': "'output' is possibly 'undefined'",
    "withResource(show, five, show)": "Type 'string' is not assignable to type 'number'",
    "five.pipe(sleepUntil((n) => n))": "Type 'number' is not assignable to type 'Date'",
  };
  const { printed } = compile(`import { loop, paginate, sleepUntil, stage, withResource } from "stepline";
    const [five, show] = [stage("five", () => 5), stage("show", (n: number) => String(n))];
    ${Object.keys(mistakes).join(";\n")}`);
  const errors = printed.split(/\n(?=main\.ts)/);
  expect(errors).toEqual(Object.values(mistakes).map((cause) => expect.stringContaining(cause)));
  expect(errors.filter((error) => error.split("\n").length > 6)).toEqual([]);
});
