// A point is a kind of invocation or request. Each point meets each fault that it can, while 100 runs share 5 keys.

import { setTimeout } from "node:timers/promises";
import { StopExecutionCommand } from "@aws-sdk/client-sfn";
import { faults, testJob } from "stepline/testing";
import { expect, test } from "vitest";
import { startExecution } from "../../../lib/client/start.ts";
import { localFunctionName } from "../../../lib/local/deploy.ts";
import { sync } from "./queue-jobs.ts";

const RUNS = 100;
const KEYS = 5;
const denied = () => faults.aws("AccessDeniedException", 400);

function pointOf({ functionName = "rules", operation, body }) {
  const { pk, sk } = body.Key ?? body.Item ?? { pk: body.ExpressionAttributeValues?.[":pk"] };
  const item = /\twaiting/.test(pk?.S) ? `ticket${body.Item?.token ? " with token" : ""}` : sk?.S.replace(/#.*/, "");
  const change = item === "places" && body.UpdateExpression?.match(/REMOVE|ADD|$/)[0];
  return [functionName.replace(/\..*/, " stage"), operation, item, change].filter(Boolean).join(" ");
}

/** Strikes every third visit of a point, until the point has met each of its faults. */
function striker() {
  const points = new Map<string, { visits: number; left: unknown[] }>();
  function strike(point: string, kinds, ...args) {
    if (!points.has(point)) points.set(point, { visits: 0, left: [...kinds] });
    const state = points.get(point);
    return ++state.visits % 3 === 0 && state.left.length > 0 ? state.left.pop()(...args) : args.at(-1)();
  }
  return { points, strike };
}

test("with a fault at every point, 100 runs over 5 keys never overlap on a key, and all finish", async () => {
  await using client = await testJob(sync);
  const sfn = await client.target.clients.sfn();
  const stop = (executionArn: string) => sfn.send(new StopExecutionCommand({ executionArn }));
  const late = [];
  const ofAnyone = [
    () => Promise.reject(denied()),
    (_, proceed) => proceed().then(() => Promise.reject(denied())),
    (_, proceed) => proceed().then(() => Promise.reject(faults.droppedConnection())),
  ];
  const die = (request) => request.killCaller().then(() => Promise.reject(faults.droppedConnection()));
  const ofLambdas = [
    ...ofAnyone,
    (request, proceed) => proceed().then(() => die(request)),
    (request, proceed) => late.push(proceed) && die(request),
  ];
  const ofInvocations = [
    () => Promise.reject(faults.crash()),
    () => Promise.reject(faults.throttle()),
    (_, proceed) => proceed().finally(() => Promise.reject(faults.lambdaService())),
    (arn, proceed) => stop(arn).then(() => proceed()),
    (arn, proceed) => proceed().finally(() => stop(arn)),
  ];
  const { points, strike } = striker();
  const ended = new Set();
  let requests = 0;
  client.intercept.request = (request, proceed) => {
    requests++;
    if (/^(Start|Stop)Execution$/.test(request.operation)) return proceed();
    return strike(pointOf(request), request.functionName ? ofLambdas : ofAnyone, request, proceed);
  };
  client.intercept.invoke = (name, { start, state, token }, proceed) => {
    const control = token ? "wait" : start ? "open" : "close";
    // A run passes on its place as it closes, after which it calls nothing.
    if (name === sync.name && state) ended.add(state.position.run.owner);
    const point = `invoke ${name === sync.name ? control : name}`;
    return strike(point, ofInvocations, start?.execution ?? state.position.run.owner, proceed);
  };

  const [overlaps, latest, executions] = [[], new Map(), new Map()];
  let calls = 0;
  for (const step of ["enter", "leave"]) {
    client.replace(step, async (input, { runId }) => {
      const before = latest.get(input.customer);
      const call = { runId, arn: executions.get(runId), isOver: false };
      if (before && before.runId !== runId && !(before.isOver && ended.has(before.arn))) overlaps.push([before, call]);
      latest.set(input.customer, call);
      // Some calls outlive their execution by longer than it takes to wake the next run, and to start it.
      const isStopped = ++calls % 25 === 0;
      if (isStopped) await stop(call.arn);
      await setTimeout(isStopped ? 500 : 5);
      call.isOver = true;
      return input;
    });
  }

  async function finish(index: number): Promise<void> {
    const runId = `run ${index}`;
    const input = { value: { customer: `key ${index % KEYS}` } };
    for (let request = { runId, input }; ; ) {
      const { executionArn } = await startExecution(client.target, request);
      executions.set(runId, executionArn);
      const { status, error } = await client.cloud.finished(executionArn);
      ended.add(executionArn);
      if (status === "SUCCEEDED") return;
      // Half are resumed at once, and so take over their place. The others first lose it.
      if (index % 2) await client.clock.sleep(90_000);
      request = error === "RunNotFound" ? { runId, input } : { runId };
    }
  }
  let isDone = false;
  const finished = Promise.all(Array.from({ length: RUNS }, (_, index) => finish(index))).finally(() => {
    isDone = true;
  });
  // Only a minute's sweep can help once nothing happens any more.
  for (let seen = -1; !isDone; await setTimeout(200)) {
    await late.shift()?.();
    await client.cloud.drain();
    if (seen === requests) client.clock.advance(60_000);
    seen = requests;
  }
  await finished;
  client.intercept.request = undefined;

  expect(overlaps).toEqual([]);
  expect((await client.runs({ status: "SUCCEEDED", limit: 1000 })).runs).toHaveLength(RUNS);
  const struck = [...points].filter(([, { left }]) => left.length === 0).map(([point]) => point);
  expect(struck).toEqual(
    expect.arrayContaining([
      ...["open", "wait", "close", localFunctionName(sync, "enter"), localFunctionName(sync, "leave")].map(
        (kind) => `invoke ${kind}`,
      ),
      ...["Query ticket", "PutItem ticket", "PutItem ticket with token", "DeleteItem ticket"].map((at) => `sync ${at}`),
      ...["GetItem places", "UpdateItem places ADD", "PutItem !run", "UpdateItem !run"].map((at) => `sync ${at}`),
      ...["GetItem ticket", "UpdateItem places REMOVE", "SendTaskSuccess"].map((at) => `sync ${at}`),
      ...["GetItem !run", "GetItem places", "Query ticket", "DescribeExecution"].map((at) => `rules ${at}`),
    ]),
  );
});
