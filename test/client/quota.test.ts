import { setTimeout } from "node:timers/promises";
import { job, pass } from "stepline";
import { createClients, JobClient } from "stepline/client";
import { expect, test, vi } from "vitest";
import { quota } from "../../lib/client/quota.ts";

vi.mock("node:timers/promises", () => ({ setTimeout: vi.fn() }));

test("jobs that share AWS clients share a quota, as they do the account's", async () => {
  const [shared, apart] = [1, 2].map(() => createClients({ endpoint: "http://127.0.0.1:1" }));
  const targetOf = (name: string, clients) =>
    new JobClient(job(name, pass()), { stateMachineArn: name, tableName: name, bucketName: name, clients }).target;
  const awaitTurn = quota(2, 3_600_000);
  for (const target of [targetOf("a", shared), targetOf("b", shared), targetOf("c", apart)]) await awaitTurn(target);
  expect(setTimeout).not.toHaveBeenCalled();
  await awaitTurn(targetOf("d", shared));
  expect(setTimeout).toHaveBeenCalledOnce();
});
