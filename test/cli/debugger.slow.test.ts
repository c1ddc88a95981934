import { expect, test } from "vitest";
import { unnumbered } from "../../lib/resume/describe.ts";
import { installed } from "../bundle/project.ts";
import { evaluateAt, type Stop } from "./debugger.ts";
import { folder } from "./folder.ts";
import { BIN, type Folder } from "./harness.ts";

const FILES = {
  "package.json": '{ "type": "module" }',
  "tsconfig.json": '{ "compilerOptions": { "paths": { "@/*": ["./lib/*"] }, "experimentalDecorators": true } }',
  ...installed("plain", 'exports.z = "z"; exports.idle = "idle";'),
  ...installed("waits", 'export const late = await Promise.resolve("late"); export default "waited";', {
    type: "module",
  }),
  "data.json": '{ "size": 7 }',
  "note.txt": "note",
  "types.ts": 'console.log("types.ts ran"); export interface Row {}',
  "lib/rates.ts": `export const rate = 2;
export const SPARE = "spare";
export enum Unit { Cent = 100 }
export type Shape = number;
export let count = 0;
const crypto = "own crypto";
const s3 = "outer";
export function bump() {
  return ++count; // stop
}
export const isUnbound = function (this: unknown) { return this === undefined && s3; };
export default { euro: 3 };`,
  "index.ts": 'export { rate as passedOn } from "@/rates.ts"; export * from "./even.ts";',
  "even.ts": `import { odd, early } from "./odd.js";
export function even(n: number): boolean { return n === 0 || odd(n - 1); }
export { early };
export { swap, swapped } from "./odd.js";`,
  "odd.js": `import { even } from "./even.ts";
export const early = [even(2), even.name];
export function odd(n) { return n !== 0 && even(n - 1); }
export function swapped() { return "before"; }
export function swap() { swapped = () => "after"; }
for (var index = 0, { length } = "ab"; index < length; index++) early.push(index);`,
  "old.cjs": `const rate = "old rate";
const unused = "unused";
exports.old = function () {
  if (rate) { function inBlock() { return "block"; } }
  return [rate, inBlock(), __filename]; // stop
};`,
  "lazy.ts": `import { rate as base } from "@/rates.ts";
const rate = base * 100;
export function lazy() {
  return rate; // stop
}`,
  "job.ts": `#!/usr/bin/env node
import { createRequire } from "node:module";
import * as path from "node:path";
import { job, stage } from "stepline";
import { z, idle } from "plain";
import waited, { late } from "waits";
import rates, { rate as r, SPARE, Unit, Shape, bump, count as calls, isUnbound } from "@/rates.ts";
import * as all from "@/rates.ts";
import { passedOn, early, swap, swapped } from "./index.ts";
import { Row } from "./types.ts";
import data from "./data.json" with { type: "json" };
import note from "./note.txt";
import { old } from "./old.cjs";
const require = createRequire(import.meta.url);
let rate = 10;
const marked = (..._: unknown[]) => {};
class Till { static rate = rate; add(@marked amount: Shape, row?: Row) { return amount; } }
const tapped = (s3: unknown) => [{ rate, r, s3 }, all.rate, z, [1].map((rate) => rate + r)];
function shadow(rate: number, { count = r, s3 = "inner s3" } = {}) {
  for (const data of ["inner data"]) {
    return [{ rate, count }, r, data, s3]; // stop in shadow
  }
}
const price = stage("price", async () => {
  bump();
  swap();
  const { lazy } = await import("./lazy.ts");
  const price = [rate, r, rates, all.rate, calls, Unit.Cent, passedOn, z, waited, late, data, note]; // stop in price
  const rest = [early, swapped(), old(), lazy(), shadow(5), isUnbound(), new Till().add(1), Till.name, shadow.name];
  const places = [import.meta.url, path.basename(__dirname), require("node:path").sep, new Error().stack?.split("\\n")[1]];
  return [price, rest, places, String(tapped)];
});
export default job("prices", price.tap(tapped));`,
};

async function run(user: Folder) {
  const { code, stderr } = await user.stepline("run", "job.ts", "--run-id", "r");
  expect(code, stderr).toBe(0);
}

const debug = (user: Folder, ...args: string[]) =>
  user.spawn([process.execPath, "--inspect-brk=127.0.0.1:0", BIN, ...args]);

test("at a breakpoint, each name means what it does in that file", async () => {
  const user = folder(undefined, FILES);
  await run(user);
  const expected: [file: keyof typeof FILES, mark: string, values: Record<string, unknown>][] = [
    [
      "job.ts",
      "stop in price",
      {
        rate: 10,
        r: 2,
        rates: { euro: 3 },
        "[all.rate, all.count]": [2, 1],
        calls: 1,
        SPARE: "spare",
        "Unit.Cent": 100,
        passedOn: 2,
        "swapped()": "after",
        z: "z",
        idle: "idle",
        waited: "waited",
        late: "late",
        "path.sep": "/",
        "typeof stage": "function",
        data: { size: 7 },
        note: "note",
        "typeof old": "function",
        "Till.rate": 10,
        "require('./data.json')": { size: 7 },
        "crypto === globalThis.crypto": true,
        __dirname: user.path,
        "[rate = 11, tapped()[0].rate]": [11, 11],
      },
    ],
    ["job.ts", "stop in shadow", { rate: 5, count: 2, r: 2, data: "inner data", s3: "inner s3" }],
    ["lib/rates.ts", "stop", { rate: 2, count: 0, crypto: "own crypto", __dirname: `${user.path}/lib` }],
    ["old.cjs", "stop", { rate: "old rate", unused: "unused", "Object.keys(module.exports)": ["old"] }],
    ["lazy.ts", "stop", { rate: 200, base: 2 }],
  ];
  const stops = expected.map(([file, mark, values]): Stop => {
    const line = (FILES[file] as string).split("\n").findIndex((text) => text.endsWith(`// ${mark}`)) + 1;
    return [file, line, ...Object.keys(values)];
  });
  const child = debug(user, "invoke", "job.ts", "r", "price");
  expect(await evaluateAt(child, ...stops)).toEqual(expected.map(([, , values]) => Object.values(values)));
  expect((await child.ended).code).toBe(0);
});

test.each([
  ["strict", FILES["job.ts"].replace(/import \{ old \}.*/, "const old = function (this: unknown) { return !this; };")],
  ["with CommonJS", FILES["job.ts"]],
])("a job does the same under a debugger, and its taps have the same words: %s", async (_name, source) => {
  const user = folder(undefined, { ...FILES, "job.ts": source });
  await run(user);
  const args = ["invoke", "job.ts", "r", "price"];
  const plain = await user.stepline(...args);
  const child = debug(user, ...args);
  await evaluateAt(child);
  const debugged = await child.ended;
  const words = (text: string) => text.match(/[\w$]+/g)?.map(unnumbered);
  expect([plain.code, plain.stdout]).toEqual([
    0,
    expect.stringMatching(/"after"[\s\S]*job\.ts:30:[\s\S]*import_plain/),
  ]);
  expect(words(debugged.stdout)).toEqual(words(plain.stdout));
  expect(debugged.stdout + debugged.stderr).not.toContain("types.ts ran");
});

test("a breakpoint in a map is hit, also by the command that is named for a map that threw", async () => {
  const user = folder(undefined, {
    "job.ts": `import { each, job, stage } from "stepline";
const load = stage("load", (word: string | null) => [{ word }]);
export default job("j", load.pipe(each(stage("use", (row) => row).map((row) => {
  return row.word.length;
})), stage("sum", (all) => all)));`,
  });
  await user.stepline("run", "job.ts", "--run-id", "fine", "--input", '"ab"');
  await user.stepline("run", "job.ts", "--run-id", "threw", "--input", "null");
  const seen = (...args: string[]) => evaluateAt(debug(user, ...args), ["job.ts", 4, "row.word"]);
  for (const command of ["invoke", "get"])
    expect(await seen(command, "job.ts", "fine", "sum", "--recompute")).toEqual([["ab"]]);

  const { code, stderr } = await user.stepline("invoke", "job.ts", "threw", "map after use");
  expect([code, stderr]).toEqual([2, expect.stringMatching(/is not a stage.* resume job\.ts threw --dry-run\n$/s)]);
  expect(await seen("resume", "job.ts", "threw", "--dry-run")).toEqual([[null]]);
});
