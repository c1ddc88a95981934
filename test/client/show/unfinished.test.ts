import { expect, test } from "vitest";
import { deployed, hold } from "../harness.ts";
import { pageOf } from "../report/pages.ts";
import { asking, polling, pollingEach } from "./jobs.ts";

test("an item between two rounds of its poll is running, and a stop leaves it unfinished", async () => {
  const client = await deployed(pollingEach);
  // Virtual time stands still while any call is held.
  const other = await client.addJob(polling);
  const { entered, release } = hold(other, "ship");
  await other.start("done");
  await entered;
  const rows = async () => (await client.items("r", "ship")).items.map(({ status }) => status);
  await client.start(["done", "late"], { runId: "r" });
  await expect.poll(rows).toEqual(["SUCCEEDED", "RUNNING"]);
  expect((await client.show("r")).steps).toMatchObject([{ status: "RUNNING", items: { running: 1, voided: 0 } }]);
  await client.stop("r");
  expect(await rows()).toEqual(["SUCCEEDED", "UNFINISHED"]);
  expect((await client.items("r", "ship", { status: "UNFINISHED" })).matching).toBe(1);
  expect((await client.get("r", { step: "ship", item: 1 })).status).toBe("UNFINISHED");
  expect((await client.show("r")).steps).toMatchObject([{ status: "UNFINISHED", items: { unfinished: 1, voided: 0 } }]);
  expect(await pageOf(client, "r")).toContain("2 items: 1 succeeded, 1 unfinished");
  release();
});

test("nothing waits in a run that has stopped", async () => {
  const client = await deployed(asking);
  await client.start(0, { runId: "r" });
  await client.called("approve");
  await client.stop("r");
  expect((await client.items("r", "approve")).items).toMatchObject([{ status: "UNFINISHED" }]);
  expect((await client.show("r")).steps).toMatchObject([
    { status: "UNFINISHED", items: { unfinished: 1, waiting: 0 } },
  ]);
});
