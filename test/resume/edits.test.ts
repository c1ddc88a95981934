import { expect, test, vi } from "vitest";
import { startHost } from "./edits/deploy.ts";
import { INPUT, type Program } from "./edits/program.ts";
import { testEdits } from "./edits/property.ts";

testEdits({ seed: 1, cases: 20 });

const plainStages = (...names: string[]) => names.map((name) => ({ name, isCallback: false, isPicky: false }));
const node = (kind, id: number, more = {}, ...children) => ({ kind, id, ...more, children });

test("a tolerated failure that now lies behind unfinished work is refused, since a new fallback would never see it", async () => {
  using _silence = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  await using host = await startHost();
  const stages = plainStages("load", "spare");
  const [load, spare] = [0, 1].map((stage) => ({ kind: "use" as const, id: 3 + stage, stage, children: [] }));
  const tap = { kind: "tap" as const, id: 1, children: [] };
  const shape = { members: [{ name: "b", revision: 0 }], usesInput: false, hasKey: false, bound: 1, tolerate: 1 };
  const list = (body) => ({ kind: "list" as const, id: 2, ...shape, children: [body] });
  const pipe = (...children): Program => ({ stages, root: { kind: "pipe", id: 0, children } });
  await host.deploy(pipe(list(tap), load), new Set(["1@/2b|r0", "3@"])).client.run(INPUT, { runId: "moved" });

  const { client, calls } = host.deploy(pipe(load, list({ kind: "orElse", id: 5, children: [tap, spare] })));
  await expect(client.resume("moved")).rejects.toMatchObject({ problems: [{ reason: "order", step: "load" }] });
  expect(calls).toEqual([]);
});

test("a loop keeps its finished tap when its only stage, which has not finished, gets a config", async () => {
  using _silence = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  await using host = await startHost();
  const fetch = node("provide", 2, { salt: 0 }, node("tap", 1));
  const root = node("paginate", 4, { rounds: 1 }, fetch, node("use", 3, { stage: 0 }));
  const stages = plainStages("load");
  await host.deploy({ stages, root }, new Set(["3@0"])).client.run(INPUT, { runId: "loop" });

  const { client, calls } = host.deploy({ stages, root: node("provide", 5, { salt: 1 }, root) });
  await client.resume("loop");
  expect(calls.map(({ address }) => address)).toEqual(["3@0"]);
});

test("a refusal offers no --from where the finished work has no stage", async () => {
  using _silence = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  await using host = await startHost();
  const handled = node("onFailure", 2, {}, node("tap", 1));
  const routed = (...branches): Program => ({
    stages: plainStages("load", "other"),
    root: node("pipe", 0, {}, node("if", 3, { salt: 1 }, ...branches), node("use", 4, { stage: 0 })),
  });
  const other = node("use", 5, { stage: 1 });
  await host.deploy(routed(other, handled), new Set([`1@${INPUT}`, "4@"])).client.run(INPUT, { runId: "routed" });

  const { client } = host.deploy(routed(handled, other));
  const { problems } = await client.resume("routed").catch((refusal) => refusal);
  expect(problems.map(({ reason, from }) => [reason, from])).toEqual([["route", undefined]]);
  expect(await client.resume("routed", { accept: problems[0].step })).toMatchObject({ status: "SUCCEEDED" });
});

test("a new tap that looks like the finished one beside it is refused, until that is accepted", async () => {
  using _silence = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  await using host = await startHost();
  const tapsThenLoad = (...ids: number[]): Program => ({
    stages: plainStages("load"),
    root: {
      kind: "pipe",
      id: 0,
      children: [
        ...ids.map((id) => ({ kind: "tap" as const, id, likeTap: 1, children: [] })),
        { kind: "use", id: 9, stage: 0, children: [] },
      ],
    },
  });
  await host.deploy(tapsThenLoad(1), new Set(["9@"])).client.run(INPUT, { runId: "taps" });

  const { client, calls } = host.deploy(tapsThenLoad(1, 2));
  const { problems } = await client.resume("taps").catch((refusal) => refusal);
  expect(problems).toMatchObject([{ reason: "tap" }, { reason: "tap" }]);
  expect(calls).toEqual([]);
  await client.resume("taps", { accept: problems[0].step });
  expect(calls.map(({ address }) => address)).toEqual([`2@${INPUT}`, "9@"]);
});
