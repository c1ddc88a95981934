import { expect, test, vi } from "vitest";
import { startHost } from "./edits/deploy.ts";
import { INPUT, type Program } from "./edits/program.ts";
import { testEdits } from "./edits/property.ts";

testEdits({ seed: 1, cases: 20 });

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
