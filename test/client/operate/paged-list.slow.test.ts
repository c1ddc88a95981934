import { faults } from "stepline/testing";
import { expect, test } from "vitest";
import { deployed, gather, watch } from "../harness.ts";
import { apart, forked, guarded, narrow } from "./paged-jobs.ts";
import { skimmed } from "./skimmed.ts";

const LENGTH = 1000;
const items = Array.from({ length: LENGTH }, (_, index) => index);

test("a list that goes between Lambdas is shown from its summaries: under way, failed and resumed", async () => {
  const client = await deployed(narrow);
  const [reached, looked] = [gather(9), gather(2)];
  const held = looked();
  client.replace("second", async (n) => {
    if (n < 896) return n + 1;
    void reached();
    await held;
    throw new Error("down");
  });
  const outcome = client.run(items, { runId: "r" });
  await reached();
  expect((await skimmed(client, "r")).steps[1]?.items).toMatchObject({ succeeded: 896, waiting: 8 });
  await looked();
  expect(await outcome).toMatchObject({ status: "FAILED" });
  const failed = await skimmed(client, "r");
  expect(failed.steps[1]).toMatchObject({ status: "FAILED", items: { succeeded: 896 } });
  expect([failed.pages > 400, failed.pagesRead]).toEqual([true, 0]);

  client.restore("second");
  expect(await client.resume("r")).toMatchObject({ status: "SUCCEEDED" });
  expect(await skimmed(client, "r")).toMatchObject({ pagesRead: 0, steps: [{}, { items: { succeeded: LENGTH } }] });
  for (const item of [0, 500, 897, LENGTH - 1])
    expect((await client.get("r", { step: "second", item })).output?.value).toBe(item + 1);
});

test("lanes that have ended cost no request each, and one that is repeated after its end is shown whole", async () => {
  const client = await deployed(apart);
  client.replace("first", (n) => (n % 300 === 1 ? Promise.reject(new Error("bad")) : n));
  let lost = 0;
  client.intercept.invoke = async (_name, _payload, proceed) => {
    const result = await proceed();
    if ((result as { lane?: object }).lane && lost++ < 3) throw faults.lambdaService();
    return result;
  };
  expect(await client.run(items, { runId: "r" })).toMatchObject({ status: "SUCCEEDED" });
  const { steps, pagesRead } = await skimmed(client, "r");
  expect([steps[0]?.items, pagesRead]).toMatchObject([{ succeeded: LENGTH - 4, handled: 4 }, 0]);
  const requests = watch(client);
  await client.show("r");
  // The run's own, and for each partition its summaries and what may lie after and before them.
  expect(requests.filter(({ operation }) => operation === "Query").length).toBeLessThanOrEqual(1 + 16 * 3);
});

test("summaries take in the pages of errands, and of a Lambda that died", async () => {
  const client = await deployed(forked);
  let writes = 0;
  client.intercept.request = async ({ operation, body, killCaller }, proceed) => {
    const response = await proceed();
    if (operation === "PutItem" && "page" in (body.Item as object) && ++writes % 40 === 0) await killCaller();
    return response;
  };
  expect(await client.run(items, { runId: "r" })).toMatchObject({ status: "SUCCEEDED" });
  const { steps, pagesRead } = await skimmed(client, "r");
  expect([steps.map((step) => step.items?.succeeded), pagesRead]).toEqual([[LENGTH, LENGTH], 0]);
});

test("an alternative that a repair has set aside for some items is shown so", async () => {
  const broken = await deployed(guarded);
  await broken.run(items, { runId: "r" });
  const client = await broken.redeploy(guarded, { environment: { FIXED: "1" } });
  expect(await client.repair("r")).toMatchObject({ status: "SUCCEEDED" });
  expect((await skimmed(client, "r")).steps[1]?.items).toMatchObject({ succeeded: 0, voided: 3 });
});
