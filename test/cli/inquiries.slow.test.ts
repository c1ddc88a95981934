// Looking into failures that are not just a stage's own error.
import { afterAll, afterEach, expect, test } from "vitest";
import { Folder, PRELUDE } from "./harness.ts";
import { serveIn } from "./ui/harness.ts";

const keyed = (order: string) => `${PRELUDE}
const load = stage("load", () => ["a", "b", "bad", "c"]);
const up = stage("up", (word: string) => { console.log("got", word); if (word === "bad") throw new Error("no"); return word; });
export default job("keyed", load.map((words) => ${order}).pipe(eachPar(1, up, { key: (word: string) => word })));`;

const nested = (tidy: string) => `${PRELUDE}
const load = stage("load", () => [["a"], ["bad", "b"]]);
const up = stage("up", (word: string) => { console.log("got", word); if (word === "bad") throw new Error("no"); return word; });
export default job("nested", load.map((rows) => rows.map((row) => row.map((word) => ${tidy}))).pipe(eachPar(1, eachPar(1, up))));`;

const priced = (tidy: string, total = "n") => `${PRELUDE}
const load = stage("load", () => ["1", "2,5", "", "3"]);
const price = stage("price", (text: string) => { if (!(Number(text) > 0)) throw new Error("bad " + text); return Number(text); });
const list = eachPar(1, price.map((n) => ${total}), { tolerate: { count: 2 } });
export default job("priced", load.map((texts) => ${tidy}).pipe(list).map(({ succeeded }) => succeeded).pipe(stage("sum", (all) => all)));`;

const folder = new Folder({
  "priced.ts": priced("texts"),
  "keyed.ts": keyed("words"),
  "nested.ts": nested("word"),
  "twice.ts": `${PRELUDE}
const add = stage("add", (n: number) => { console.log("got", n); return n + 1; });
export default job("twice", add.pipe(add, add));`,
  "fields.ts": `${PRELUDE}
const save = stage("save", (_: unknown, { log }) => log("saved", { item: "pen", itemId: 7, stepId: "first" }));
export default job("fields", stage("list", (_: unknown, { log }) => (log("listed", { item: "pen" }), [1])).pipe(eachPar(1, save)));`,
  "mapped.ts": `${PRELUDE}
const enrich = stage("enrich", (id: number) => ({ id, customer: id === 6 ? null : { name: "x" } }));
export default job("mapped", eachPar(1, enrich.map(({ customer }) => customer!.name)));`,
  "tolerant.ts": `${PRELUDE}
const parse = stage("parse", (n: number) => { if (n < 0) throw new RangeError("bad date"); return n; });
export default job("tolerant", eachPar(1, parse, { tolerate: { count: 1 } }));`,
  "slow.ts": `${PRELUDE}
export default job("slow", stage("work", async () => {
  if (existsSync("slow")) await new Promise((resolve) => setTimeout(resolve, 1200));
}, { timeoutMs: 1000 }));`,
});
afterEach(() => folder.endCommands());
afterAll(() => folder.remove());

const printed = async (...operands: string[]) =>
  (await folder.stepline("logs", ...operands)).stdout.match(/\S+ got .*/g);
const suggested = (text: string, command: string) => new RegExp(`\\S+ \\S+ ${command} .*`).exec(text)?.[0] ?? "";

/** Where the page's "See an input" leads. */
async function seenInput(job: string, runId: string) {
  const page = await serveIn(folder, [`${job}.ts`]);
  return page.words((await page.ask(`jobs/${job}/failure?run=${runId}`)).headers.location);
}

test("an item's lines follow it when a resume moves it", async () => {
  await folder.stepline("run", "keyed.ts", "--run-id", "k");
  folder.write("keyed.ts", keyed('words.filter((word) => word !== "bad").reverse()'));
  await folder.stepline("resume", "keyed.ts", "k");
  const lines = [];
  for (const item of ["0", "1", "2"]) lines.push(await printed("keyed.ts", "k", "up", "--item", item));
  expect(lines).toEqual([["up[0]: got c"], ["up[1]: got b"], ["up[2]: got a", "up[2]: got bad"]]);
});

test("an item that a map has corrected keeps its earlier lines, also in a nested list", async () => {
  await folder.stepline("run", "nested.ts", "--run-id", "n");
  folder.write("nested.ts", nested('word.replace("bad", "good")'));
  await folder.stepline("resume", "nested.ts", "n");
  const lines = (item: string) => printed("nested.ts", "n", "up", "--item", item);
  expect(await lines("1.0")).toEqual(["up[1][0]: got bad", "up[1][0]: got good"]);
  expect(await lines("1.1")).toEqual(["up[1][1]: got b"]);
  expect(await lines("0")).toEqual(["up[0][0]: got a"]);
});

test("each use of a stage has its own lines", async () => {
  await folder.stepline("run", "twice.ts", "--input", "0", "--run-id", "t");
  expect(await printed("twice.ts", "t", "add#1")).toEqual(["add: got 0"]);
  expect(await printed("twice.ts", "t", "add#2")).toEqual(["add#2: got 1"]);
  expect(await printed("twice.ts", "t", "add")).toEqual(["add: got 0", "add#2: got 1", "add#3: got 2"]);
});

test("a stage's own fields are kept, and not taken for the step's or the item's", async () => {
  await folder.stepline("run", "fields.ts", "--run-id", "f");
  expect((await folder.stepline("logs", "fields.ts", "f", "list#1")).stdout).toMatch(/ list: listed$/m);
  expect((await folder.stepline("logs", "fields.ts", "f", "save#1")).stdout).toMatch(
    /save\[0\]: saved itemId=7 stepId=/,
  );
});

test("the input of a map that threw is shown", async () => {
  await folder.stepline("run", "mapped.ts", "--input", "[5, 6, 7]", "--run-id", "m");
  const { stdout } = await folder.stepline("show", "mapped.ts", "m");
  expect(stdout).toMatch(/^map after enrich +FAILED/m);
  expect(JSON.parse((await folder.paste(suggested(stdout, "get"))).stdout)).toEqual({ id: 6, customer: null });
  const other = await folder.stepline("get", "mapped.ts", "m", "map after enrich", "--item", "0", "--input");
  expect(other.stderr).toContain("only where it failed can be shown: item 1");
  expect(await seenInput("mapped", "m")).toMatch(/Input .*customer.* null/);
});

test("too many failures lead to an item's own error, and a tolerated one to a repair", async () => {
  await folder.stepline("run", "tolerant.ts", "--input", "[1, -41, -42]", "--run-id", "many");
  expect((await folder.stepline("status")).stdout).toMatch(/TooManyFailures: .* RangeError: bad date$/m);
  expect(await seenInput("tolerant", "many")).toMatch(/parse\[1\].*Input .*-41/);

  await folder.stepline("run", "tolerant.ts", "--input", "[1, -41]", "--run-id", "few");
  expect(suggested((await folder.stepline("show", "tolerant.ts", "few")).stdout, "repair")).toContain(
    "tolerant.ts few",
  );
});

test("invoke fails a call that outlasts its timeout", async () => {
  await folder.stepline("run", "slow.ts", "--run-id", "s");
  folder.write("slow", "");
  const { stderr, code } = await folder.stepline("invoke", "slow.ts", "s", "work");
  expect([code, stderr]).toEqual([1, expect.stringContaining("would have ended it at its timeout of 1.0 s")]);
});

test("--recompute tries a fix in a map before the stage, or before its list", async () => {
  const command = (name: string, ...more: string[]) => folder.stepline(name, "priced.ts", "p", ...more);
  const recomputed = (item: string) => command("invoke", "price", "--item", item, "--recompute");
  await folder.stepline("run", "priced.ts", "--run-id", "p");
  expect((await recomputed("1")).stderr).toMatch(/the same input that it had(?!.*--recompute)/s);

  folder.write("priced.ts", priced('texts.map((text) => text.replace(",", "."))'));
  const stored = await command("invoke", "price", "--item", "1");
  expect(stored).toMatchObject({ code: 1, stderr: expect.stringContaining("add --recompute") });
  expect(await recomputed("1")).toMatchObject({
    code: 0,
    stdout: "2.5\n",
    stderr: expect.stringContaining("another input"),
  });
  expect((await command("get", "price", "--item", "1", "--recompute")).stdout).toBe('"2.5"\n');

  folder.write("priced.ts", priced("texts.filter(Boolean)"));
  expect((await recomputed("3")).stdout).toBe("3\n");
  expect(await recomputed("2")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no longer has what was item 2"),
  });

  folder.write("priced.ts", priced("texts", "n * 100"));
  expect(JSON.parse((await command("invoke", "sum", "--recompute")).stdout)).toEqual([100, 300]);

  folder.write("priced.ts", priced('{ throw new Error("typo"); }'));
  expect(await recomputed("1")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/"map after load" fails with Error: typo/),
  });
});

test("plan and a dry run say that a map would still throw, until it is fixed", async () => {
  const source = (name: string) => `${PRELUDE}
    const load = stage("load", () => ({ customer: null }));
    export default job("doomed", load.map(({ customer }) => ${name}).pipe(stage("save", () => 1)));`;
  folder.write("doomed.ts", source("customer.name"));
  await folder.stepline("run", "doomed.ts", "--run-id", "d");
  const error = '"map after load" throws TypeError';
  const { code, stdout } = await folder.stepline("plan", "doomed.ts");
  expect([code, stdout]).toEqual([0, expect.stringMatching(`go on, and fail +${error}[^]*\\(1 only to fail\\)`)]);
  expect((await folder.stepline("resume", "doomed.ts", "d", "--dry-run")).stdout).toContain(`then fail: ${error}`);
  folder.write("doomed.ts", source("customer?.name"));
  expect((await folder.stepline("plan", "doomed.ts")).stdout).toMatch(/go on +runs save/);
});
