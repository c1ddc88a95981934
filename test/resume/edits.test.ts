import { expect, test, vi } from "vitest";
import { startHost } from "./edits/deploy.ts";
import { INPUT, type Program } from "./edits/program.ts";
import { testEdits } from "./edits/property.ts";
import { trial } from "./edits/trial.ts";

testEdits({ seed: 1, cases: 20 });

test("a tolerated failure that now lies behind unfinished work is refused, since a new fallback would never see it", async () => {
  using _silence = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  await using host = await startHost();
  const stages = ["load", "spare"].map((name) => ({ name, isCallback: false, isPicky: false }));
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
  expect(await trial(host, "777-1197")).toMatchObject({ ending: "had to go on", faults: [] });
});

test("a new tap that looks like the finished one beside it is refused, until that is accepted", async () => {
  using _silence = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  await using host = await startHost();
  const tapsThenLoad = (...ids: number[]): Program => ({
    stages: [{ name: "load", isCallback: false, isPicky: false }],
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
