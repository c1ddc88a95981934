// Steps that a loop or a helper function makes, which have the same names and words.
import { expect, test } from "vitest";
import { broken, callCounts, deploy, edit, runId } from "./scenarios-harness.ts";

const announced = ({ logs }) => logs.flatMap(({ message }) => /^announced (.*)/.exec(message)?.[1] ?? []);

test("taps stay with their branches when those are reordered and added to", async () => {
  const client = await deploy("twoBranches");
  await client.inject("last", broken).run(0, { runId });
  expect((await (await edit(client, "threeBranches")).resume(runId)).status).toBe("SUCCEEDED");
  expect(announced(client)).toEqual(["EU", "US", "AP"]);
});

test("an accepted branch with another key and config does not get the work of one that is gone", async () => {
  const client = await deploy("withUk");
  await client.inject("last", broken).run(0, { runId });
  const edited = await edit(client, "withAp");
  const problems = [{ reason: "config", step: "total", message: expect.stringContaining('"UK"') }];
  await expect(edited.resume(runId)).rejects.toMatchObject({ problems });
  expect((await edited.resume(runId, { accept: "total" })).output).toEqual({ AP: "total of AP", EU: "total of EU" });
  expect(callCounts(client, "total")).toEqual([3]);
  expect(announced(client)).toEqual(["EU", "UK", "AP"]);
});

test("a tap that failed is not taken for the finished one that was removed beside it", async () => {
  const client = await deploy("mailAndChat");
  await client.run(0, { runId });
  await expect((await edit(client, "chatOnly")).resume(runId)).rejects.toMatchObject({ problems: [{ reason: "tap" }] });
});

const WHICH_TAP = { problems: ["#tap1", "#tap2"].map((step) => ({ reason: "tap", step })) };

test("twin taps of which one has finished go on unedited, and after a swap the caller says which it was", async () => {
  const client = await deploy("mailAndChat");
  await client.run(0, { runId });
  expect((await client.resume(runId)).error?.message).toBe("unreachable");
  const edited = await edit(client, "smsAndMail");
  await expect(edited.resume(runId)).rejects.toMatchObject(WHICH_TAP);
  expect((await edited.resume(runId, { accept: "#tap2" })).status).toBe("SUCCEEDED");
  expect(announced(client)).toEqual(["mail", "sms"]);
});

test("a tap that is inserted before its finished twin does not repeat it", async () => {
  const client = await deploy("mailOnly");
  for (const runId of ["one", "both"]) await client.inject("b", broken).run(0, { runId });
  const edited = await edit(client, "smsAndMail");
  await expect(edited.resume("one")).rejects.toMatchObject(WHICH_TAP);
  expect((await edited.resume("both", { accept: ["#tap1", "#tap2"] })).status).toBe("SUCCEEDED");
  expect(announced(client)).toEqual(["mail", "mail"]);
  expect((await edited.resume("one", { accept: "#tap2" })).status).toBe("SUCCEEDED");
  expect(announced(client)).toEqual(["mail", "mail", "sms"]);
});
