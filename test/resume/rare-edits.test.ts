// Edits that random cases come upon too rarely for a quick batch to meet them.
import { expect, test, vi } from "vitest";
import { startHost } from "./edits/deploy.ts";
import { INPUT } from "./edits/program.ts";

const node = (kind, id: number, more = {}, ...children) => ({ kind, id, ...more, children });
const use = (id: number, stage: number) => node("use", id, { stage });
const pipe = (...children) => node("pipe", 0, {}, ...children);
const list = (id: number, names: string, body) => {
  const members = [...names].map((name) => ({ name, revision: 0 }));
  return node("list", id, { members, usesInput: true, hasKey: true, bound: 1 }, body);
};
const stagesNamed = (...names: string[]) => names.map((name) => ({ name, isCallback: false, isPicky: false }));
const STAGES = stagesNamed("s0", "s1", "s2", "s3");

/** Runs one program with some calls failing, and deploys another. */
async function failThenEdit(old, outages: string[], edited, stages = STAGES) {
  const silence = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  const host = await startHost();
  await host.deploy({ stages: STAGES, root: old }, new Set(outages)).client.run(INPUT, { runId: "run" });
  const { client, calls } = host.deploy({ stages, root: edited });
  return {
    resume: (options = {}) => client.resume("run", options),
    called: () => calls.map(({ address }) => address),
    [Symbol.asyncDispose]: () => host[Symbol.asyncDispose]().then(() => silence.mockRestore()),
  };
}

test("the first of three uses of a stage gets a fallback, and only the failed use runs", async () => {
  const rest = [use(2, 0), use(3, 0)];
  const guarded = node("orElse", 4, {}, use(1, 0), use(5, 1));
  await using run = await failThenEdit(pipe(use(1, 0), ...rest), ["3@"], pipe(guarded, ...rest));
  await run.resume();
  expect(run.called()).toEqual(["3@"]);
});

test("a finished loop of maps stays finished when the stages on both sides of it are renamed", async () => {
  const root = pipe(use(1, 0), node("loop", 2, { rounds: 2 }, node("map", 3, { salt: 3 })), use(4, 1), use(5, 2));
  const renamed = STAGES.map((stage) => ({ ...stage, name: `new-${stage.name}`, renamedFrom: stage.name }));
  await using run = await failThenEdit(root, ["5@"], root, renamed);
  await run.resume();
  expect(run.called()).toEqual(["5@"]);
});

test("a finished loop of maps stays finished when its body gets a fallback", async () => {
  const map = node("map", 3, { salt: 3 });
  const around = (body) => pipe(node("loop", 2, { rounds: 2 }, body), use(4, 1), use(5, 2));
  await using run = await failThenEdit(around(map), ["5@"], around(node("orElse", 6, {}, map, use(7, 0))));
  await run.resume();
  expect(run.called()).toEqual(["5@"]);
});

test("--from a stage in a list in an alternative runs it again there, whatever the primary would now get", async () => {
  const rest = [node("orElse", 1, {}, use(2, 0), list(3, "ab", use(4, 1))), use(5, 2)];
  await using run = await failThenEdit(pipe(...rest), ["2@", "5@"], pipe(node("map", 6, { salt: 6 }), ...rest));
  await expect(run.resume()).rejects.toMatchObject({ problems: [{ reason: "input", from: "s1" }] });
  await run.resume({ from: "s1" });
  expect(run.called()).toEqual(["4@0", "4@1", "5@"]);
});

test("--from a loop leaves behind what a removed alternative did in its rounds", async () => {
  const looped = (body) => pipe(node("loop", 1, { rounds: 2 }, node("pipe", 2, {}, use(3, 0), body)), use(7, 3));
  const guarded = node("orElse", 4, {}, use(5, 1), use(6, 2));
  await using run = await failThenEdit(looped(guarded), ["5@0", "7@"], looped(use(5, 1)));
  await run.resume({ from: "s0" });
  expect(run.called()).toEqual(["3@0", "5@0", "3@1", "5@1", "7@"]);
});

test("a dry run does not promise reuse of a list whose items wait for unfinished work", async () => {
  const edited = pipe(use(4, 2), list(1, "abc", use(2, 0)), use(3, 1));
  await using run = await failThenEdit(pipe(list(1, "ab", use(2, 0)), use(3, 1)), ["3@"], edited);
  const { steps } = await run.resume({ accept: "s2", dryRun: true });
  expect(steps[1]).toMatchObject({ name: "s0", action: "run", items: { reused: 2, run: 0 } });
  await run.resume({ accept: "s2" });
  expect(run.called()).toEqual(["4@", "2@2", "3@"]);
});

test("a dry run foresees that an item's primary runs again once its move into a saga is accepted", async () => {
  const guarded = node("orElse", 2, {}, use(3, 0), node("map", 4, { salt: 4 }));
  const around = (body) => pipe(list(1, "a", body), use(5, 1));
  await using run = await failThenEdit(around(guarded), ["3@0", "5@"], around(node("saga", 6, {}, guarded)));
  const { steps } = await run.resume({ accept: "s0", dryRun: true });
  expect(steps[0]).toMatchObject({ name: "s0", action: "run" });
  await run.resume({ accept: "s0" });
  expect(run.called()).toEqual(["3@0", "5@"]);
});
