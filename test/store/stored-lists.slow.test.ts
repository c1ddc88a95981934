// Lists, waits and callbacks that earlier releases stored. If one of these fails, fix the code, not the fixture.
import { ScanCommand } from "@aws-sdk/client-dynamodb";
import type { TestJob } from "stepline/testing";
import { describe, expect, test } from "vitest";
import { deployed } from "../client/harness.ts";
import { load, RECORDED_AT, RUN_ID as runId, VERSIONS } from "./fixture.ts";
import type * as jobs from "./list-jobs.ts";
import { approveAll, jobNamed, optionsOf, type Seen, seenBy } from "./observe.ts";

const HOUR_MS = 3_600_000;

async function stored(exportName: keyof typeof jobs, fixture: string, now?: Date) {
  const client = await deployed(jobNamed(exportName), { ...optionsOf(exportName), now });
  return { client, fixture: await load(client, fixture) };
}

// Its list had not begun, so this item had no key to keep.
const UNMET_INPUT = 1005;
const withKnownKey = (call: Seen) => (call.input === UNMET_INPUT ? { ...call, key: undefined } : call);

async function itemsIn({ target }: TestJob) {
  return (await target.clients.dynamodb.send(new ScanCommand({ TableName: target.tableName }))).Items ?? [];
}

describe.for(VERSIONS)("version %i", (version) => {
  test.for(["staged", "mapped", "repeated", "nested", "effects"] as const)(
    "the %s list resumes with the calls and idempotency keys that its own release would have made",
    async (name) => {
      const { client, fixture } = await stored(name, `v${version}-${name}-list`);
      approveAll(client);
      const { steps, error } = await client.show(runId);
      expect(steps.find((step) => step.name === error?.stage)?.items?.failures).toMatchObject([{ item: error?.item }]);
      const since = client.clock.now();
      const { output } = await client.resume(runId);
      expect(output).toEqual(fixture.resumed?.output);
      expect(seenBy(client).map(withKnownKey)).toEqual(fixture.resumed?.calls.map(withKnownKey));
      expect(client.clock.now() - since, "A finished sleep is not slept again.").toBeLessThan(HOUR_MS);
    },
  );

  // Each edit drops one item. These are its part of the output, and the inputs of its calls.
  test.for([
    ["staged", "shipped 113", [13, 113]],
    ["mapped", "shipped 126", [26, 126]],
    ["nested", 1113, [1013]],
    ["effects", "shipped 100", []],
  ] as const)("the %s list loses an item, and no other is charged again", async ([name, result, inputs]) => {
    const { client, fixture } = await stored(`${name}Filtered`, `v${version}-${name}-list`);
    approveAll(client);
    // Version 1 knows an item only as the input of its first stage, so it cannot always tell a new one from a changed one.
    if (version === 1 && (name === "mapped" || name === "nested")) {
      await expect(client.resume(runId)).rejects.toThrow("new ones have come");
      expect(seenBy(client)).toEqual([]);
      return;
    }
    const { output } = await client.resume(runId);
    const without = (list) =>
      list.filter((one) => one !== result).map((one) => (Array.isArray(one) ? without(one) : one));
    expect(output).toEqual(without(fixture.resumed?.output));
    const owed = fixture.resumed?.calls.filter(({ input }) => !inputs.includes(input)) ?? [];
    expect(seenBy(client).map(({ step, input }) => [step, input])).toEqual(
      owed.map(({ step, input }) => [step, input]),
    );
    for (const { key, step, input } of seenBy(client).filter(({ key }) => key)) {
      const earlier = fixture.calls?.find((call) => call.key === key || (call.step === step && call.input === input));
      expect(earlier ?? { key, step, input }, "A key stays with its item.").toEqual({ key, step, input });
    }
  });

  test("a reply to a run that is waiting is stored in that run's format, and a resume takes it", async () => {
    const { client } = await stored("waiting", `v${version}-waiting`, RECORDED_AT);
    expect((await client.show(runId)).steps.map(({ status }) => status)).toEqual([
      "SUCCEEDED",
      "WAITING",
      "NOT_REACHED",
    ]);
    await client.reply(runId, "approve", 7);
    expect(new Set((await itemsIn(client)).map(({ v }) => v?.N))).toEqual(new Set([String(version)]));
    client.clock.advance(HOUR_MS);
    expect((await client.resume(runId)).output).toBe(107);
    expect(seenBy(client)).toMatchObject([{ step: "charge", input: 7 }]);
  });
});
