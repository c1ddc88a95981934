import { spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { assert, expect, onTestFinished, test, vi } from "vitest";
import { attachCloud, reachCloud } from "../../../lib/local/cloud/index.ts";
import { clientsOf, oneState, start, TABLE, temporaryFolder } from "./harness.ts";

test("a second process attaches or waits, and after kill -9 finds the data and an interrupted execution", async () => {
  const stateDir = temporaryFolder();
  expect(await attachCloud(stateDir)).toBeUndefined();
  const holder = spawn(process.execPath, [
    "--import",
    "tsx",
    fileURLToPath(new URL("holder.ts", import.meta.url)),
    stateDir,
  ]);
  onTestFinished(() => void holder.kill("SIGKILL"));
  const stateMachineArn = String(await once(holder.stdout, "data")).trim();
  expect(statSync(join(stateDir, "endpoint.json")).mode & 0o077).toBe(0);

  const attached = await attachCloud(stateDir);
  assert(attached);
  const remote = clientsOf(attached);
  const { executionArn = "" } = await remote.sfn.startExecution({ stateMachineArn, input: "1000" });
  await expect.poll(async () => (await attached.usage(executionArn)).historyEvents).toBe(2);
  const Item = { id: { S: "a" } };
  await remote.dynamo.createTable(TABLE);
  // A new table takes a moment to become active.
  await vi.waitFor(() => remote.dynamo.putItem({ TableName: TABLE.TableName, Item }), 30_000);

  const { sfn, dynamo } = await start({ stateDir, onWaiting: () => holder.kill("SIGKILL") });
  expect(await sfn.describeExecution({ executionArn })).toMatchObject({
    status: "FAILED",
    error: "Stepline.Interrupted",
  });
  expect((await dynamo.getItem({ TableName: TABLE.TableName, Key: Item })).Item).toEqual(Item);
});

test("a closing holder serves an attached caller to the end, and finished executions stay on disk", async () => {
  const stateDir = temporaryFolder();
  const { cloud, sfn } = await start({ stateDir });
  const stateMachineArn = cloud.deployMachine({ name: "m", definition: oneState({ Type: "Pass" }) });
  const arns: string[] = [];
  for (let index = 0; index < 20; index++) {
    const { executionArn = "" } = await sfn.startExecution({ stateMachineArn, input: String(index) });
    arns.push((await cloud.finished(executionArn)).executionArn);
  }

  const attached = await reachCloud({ stateDir });
  const closing = cloud.close();
  await cloud.clock.sleep(50);
  expect((await clientsOf(attached).sfn.describeExecution({ executionArn: arns[0] })).output).toBe("0");
  await attached.close();
  await closing;

  const next = await start({ stateDir });
  expect(await next.cloud.finished(arns[19])).toMatchObject({ status: "SUCCEEDED", output: "19" });
  expect(await next.cloud.usage(arns[19])).toMatchObject({ transitions: 3, historyEvents: 4 });
  expect((await next.sfn.getExecutionHistory({ executionArn: arns[19] })).events?.at(-1)?.type).toBe(
    "ExecutionSucceeded",
  );
});

test("a holder that gives way is asked to, and only by a cloud that does not", async () => {
  const stateDir = temporaryFolder();
  const [onWanted, onWaiting] = [vi.fn(() => void first.cloud.close()), vi.fn()];
  const first = await start({ stateDir, onWanted });
  const second = await start({ stateDir, onWaiting });
  expect(onWanted).toHaveBeenCalled();
  expect(onWaiting).not.toHaveBeenCalled();
  await second.cloud.close();

  const unasked = vi.fn();
  const third = await start({ stateDir, onWanted: unasked });
  await start({ stateDir, onWanted: unasked, onWaiting: () => setTimeout(() => third.cloud.close(), 200) });
  expect(unasked).not.toHaveBeenCalled();
});
