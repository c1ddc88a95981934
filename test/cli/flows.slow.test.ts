// Loops and sagas, as the terminal and the page tell of them.
import { afterAll, afterEach, expect, test } from "vitest";
import { Folder, PRELUDE } from "./harness.ts";
import { serveIn } from "./ui/harness.ts";

const folder = new Folder({
  "pages.ts": `${PRELUDE}
import { paginate } from "stepline";
const fetchPage = stage("fetch", (at: number) => ({ page: [at, -at], next: at + 1 }));
const price = stage("price", (item: number) => { if (item === -30) throw new Error("bad item"); return item; });
export default job("pages", paginate(fetchPage, eachPar(2, price)));`,
  "mixed.ts": `${PRELUDE}
import { loop } from "stepline";
const say = stage("say", (n: number, { log }) => { if (n > 0) log("said"); return n; });
const next = stage("next", (n: number) => n + 1);
export default job("mixed", eachPar(2, say).map(() => 0).pipe(loop(next, { until: (n) => n >= 2 })));`,
  "steps.ts": `${PRELUDE}
export default job("steps", stage("one", () => until("one")).pipe(stage("two", () => until("two"))));`,
  "order.ts": `${PRELUDE}
import { saga } from "stepline";
const reserve = stage("reserve", (order: string) => order);
const release = stage("release", () => { if (existsSync("broken")) throw new Error("store down"); return until("go"); });
const ship = stage("ship", (order: string) => { if (order === "bad") throw new Error("no address"); return order; });
export default job("order", saga(reserve.undo(release).pipe(ship, callback("approve", () => {}, { timeoutMs: 600_000 }))));`,
});
afterEach(() => folder.endCommands());
afterAll(() => folder.remove());

test("a long loop prints a few lines, and its failure is told by round", async () => {
  const { stderr } = await folder.stepline("run", "pages.ts", "--input", "0", "--run-id", "p");
  expect(stderr).toContain('failed in "price", round 30, item 1.');
  expect(stderr.split("\n").length).toBeLessThan(30);

  const { stdout } = await folder.stepline("show", "pages.ts", "p");
  expect(stdout).toContain("The paginate of fetch has had 31 rounds. Its steps are counted for rounds 11 to 30.");
  expect(stdout).toMatch(/^fetch +SUCCEEDED +20\+ .* 31 rounds; 20 of 20 rounds read$/m);
  const [get] = /\S+ \S+ get .*--round 30 --item 1 --input/.exec(stdout) ?? [""];
  expect((await folder.paste(get)).stdout).toBe("-30\n");
  expect((await folder.stepline("get", "pages.ts", "p", "price", "--item", "1", "--round", "2")).stdout).toBe("-2\n");
  expect((await folder.stepline("logs", "pages.ts", "p", "--round", "2")).stdout).toMatch(
    /^\S+ INFO +fetch\[2\]: Started/,
  );
  expect((await folder.stepline("get", "pages.ts", "p", "price", "--round", "2")).stderr).toContain("Say which item");
  expect((await folder.stepline("get", "pages.ts", "p", "price", "--round", "30", "--input")).stdout).toBe("-30\n");
  expect((await folder.stepline("get", "pages.ts", "p", "price", "--item", "0", "--input")).stdout).toBe("30\n");
  expect((await folder.stepline("logs", "pages.ts", "p", "price", "--item", "1")).stdout).toMatch(
    /^\S+ ERROR price\[30\]\[1\]: Error: bad item/,
  );

  const page = await serveIn(folder, ["pages.ts"]);
  expect(await page.words("jobs/pages/run?run=p")).toContain("Failed in price, round 30, item 1");
  expect(await page.words("jobs/pages/step?run=p&step=fetch%231&round=0")).toMatch(/Round Status .* 0 ✓ succeeded/);
});

test("logs refuses a round or an item that the run does not have, and says which it has", async () => {
  await folder.stepline("run", "mixed.ts", "--input", "[0, 1, 2, 3]", "--run-id", "m");
  const logs = async (...more: string[]) => {
    const { code, stdout, stderr } = await folder.stepline("logs", "mixed.ts", "m", ...more);
    return [code, stdout + stderr];
  };
  const noRound = [2, expect.stringContaining('Run "m" has no round 2: its loop has rounds 0 to 1.')];
  expect(await logs("next", "--round", "2")).toEqual(noRound);
  expect(await logs("next#1", "--round", "2", "--follow")).toEqual(noRound);
  // The list has an item 2, which is no round.
  expect(await logs("--round", "2")).toEqual(noRound);
  expect(await logs("say", "--item", "4")).toEqual([2, expect.stringContaining("its list has items 0 to 3.")]);
  expect(await logs("say", "--item", "0")).toEqual([0, "No such lines were found.\n"]);
});

test("a view shows what has happened since the view just before it", async () => {
  const run = folder.start("run", "steps.ts", "--run-id", "s");
  await run.says(/started +one/);
  const page = await serveIn(folder, ["steps.ts"]);
  const before = await page.words("jobs/steps/run?run=s");
  folder.write("one", "");
  await run.says(/started +two/);
  const after = await page.words("jobs/steps/run?run=s");
  folder.write("two", "");
  await run.ended;
  expect(before).toContain("one: running");
  expect(after).toContain("one: succeeded");
});

test("a stop says what it waits for, and the run what it has undone", async () => {
  const run = folder.start("run", "order.ts", "--input", '"good"', "--run-id", "o");
  await run.says(/for a reply/);
  const page = await serveIn(folder, ["order.ts"]);
  expect(await page.words("jobs/order/stop/review?run=o")).toMatch(
    /it runs release, and cleans up after any other step.*Stop at once instead/,
  );
  const stop = folder.start("stop", "order.ts", "o");
  await stop.says(/Stopping run o\. .* it runs release, and cleans up after any other step/);
  await run.says(/started +release/);
  expect(await page.words("jobs/order/run?run=o")).toContain("The run is cleaning up. Still to finish: release.");
  folder.write("go", "");
  expect((await stop.ended).stderr).toContain("Stopped run o.");
  expect((await run.ended).stderr).toMatch(/^undone +reserve$/m);
  expect((await folder.stepline("show", "order.ts", "o")).stdout).toMatch(/reserve +UNDONE.*\nrelease +SUCCEEDED/);
});

test("a failed undo is shown with both errors, and with what a resume will do", async () => {
  folder.write("broken", "");
  await folder.stepline("run", "order.ts", "--input", '"bad"', "--run-id", "stuck");
  const { stdout } = await folder.stepline("show", "order.ts", "stuck");
  for (const words of ["store down", "no address", "A resume first runs release"]) expect(stdout).toContain(words);
  const { cleanup } = JSON.parse((await folder.stepline("show", "order.ts", "stuck", "--json")).stdout);
  expect(cleanup).toMatchObject({ owed: ["release"], hasBegun: true, cause: { stage: "ship" } });
});
