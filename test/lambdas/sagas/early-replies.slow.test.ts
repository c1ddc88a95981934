// Replies that come before their callback, in work that is then done again.
import { expect, test } from "vitest";
import { withLedger } from "./ledger.ts";

test("a saga that has been undone takes an early reply for its next attempt", async () => {
  await using job = await withLedger("approved");
  job.world.refuses.add("ship");
  const started = await job.start("order");
  await job.called("approve");
  await job.reply(started.runId, "approve", "first");
  await job.wait(started);
  job.world.refuses.clear();
  let result: unknown;
  job.replace("reserve", async (order) => {
    result = await job.reply(started.runId, "approve", "second");
    return order;
  });
  expect([(await job.resume(started.runId)).output, result]).toEqual(["second", "kept"]);
});

test.for([
  ["is dropped", undefined, ["asked b", "asked a"]],
  ["can be sent again", "early b", ["early b", "asked a"]],
])("a reply that came before its list %s once a retry repeats the list", async ([, again, output]) => {
  await using job = await withLedger("relisted");
  const early = (value) => job.reply("r", "approve", value, { item: [0] });
  job.replace("kept", async (_, { attempt }) => {
    if (attempt === 1) await early("early a");
    else if (again) await early(again);
    return attempt === 1 ? ["a", "b"] : ["b", "a"];
  });
  job.inject("reserve", new Error("busy"));
  job.replace("approve", async (order, { token }) => {
    if (!(again && order === "b")) await job.reply("r", "approve", `asked ${order}`, { token });
  });
  expect((await job.run(undefined, { runId: "r" })).output).toEqual(output);
});
