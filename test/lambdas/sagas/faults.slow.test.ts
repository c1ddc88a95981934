// Each saga runs once for every invocation and write at which a fault can strike. `STRIDE=1` leaves no point out.
import { faults } from "stepline/testing";
import { expect, test } from "vitest";
import { TIMEOUT_MS } from "./jobs.ts";
import { withLedger } from "./ledger.ts";

const STRIDE = Number(process.env.STRIDE ?? 7);
const isWrite = ({ operation, functionName }) => functionName !== undefined && /^(Put|Update)Item$/.test(operation);
const unlessEnded = (error) => expect(error.code).toMatch(/^RunNot|^UndoFailed$/);

/** What happens at a write, which `proceed` makes. All but a kill must leave the ledger in order by themselves. */
const AT_WRITES = {
  stop({ job, runId, pending }, _request, proceed) {
    pending.push(job.stop(runId).catch(unlessEnded));
    return proceed();
  },
  timeout({ job }, _request, proceed) {
    job.clock.advance(TIMEOUT_MS);
    return proceed();
  },
  async "crash before"(_trial, request) {
    await request.killCaller();
    throw faults.droppedConnection();
  },
  async "crash after"(_trial, request, proceed) {
    await proceed();
    await request.killCaller();
    throw faults.droppedConnection();
  },
  async "lost response"(_trial, _request, proceed) {
    await proceed();
    throw faults.droppedConnection();
  },
  async kill({ job, runId }, request, proceed) {
    await job.stop(runId, { now: true }).catch(unlessEnded);
    await proceed();
    await request.killCaller();
    throw faults.droppedConnection();
  },
};

const AT_INVOCATIONS = {
  async "lost invocation"(_trial, proceed) {
    await proceed().catch(() => {});
    throw faults.lambdaService();
  },
  // Step Functions gives up on an invocation that carries on, and tries the state again.
  async "overlapped invocation"({ pending }, proceed) {
    pending.push(proceed().catch(() => {}));
    throw faults.lambdaService();
  },
};

async function run(job, runId: string, kind?: string, nth?: number, start = () => job.run("order", { runId })) {
  const trial = { job, runId, pending: [] };
  const seen = { writes: 0, invocations: 0 };
  job.intercept.request = (request, proceed) =>
    isWrite(request) && ++seen.writes === nth && kind in AT_WRITES
      ? AT_WRITES[kind](trial, request, proceed)
      : proceed();
  job.intercept.invoke = (_name, _payload, proceed) =>
    ++seen.invocations === nth && kind in AT_INVOCATIONS ? AT_INVOCATIONS[kind](trial, proceed) : proceed();
  const outcome = await start().catch((error) => void expect(error.code).toBe("StartFailed"));
  await Promise.all(trial.pending);
  await job.cloud.drain();
  job.intercept.request = job.intercept.invoke = undefined;
  return { outcome, seen };
}

/** The faults to try, given what an undisturbed run does. */
function* faultsIn(seen): Generator<[kind: string, nth: number]> {
  for (const [offset, kind] of Object.keys({ ...AT_WRITES, ...AT_INVOCATIONS }).entries()) {
    const points = kind in AT_WRITES ? seen.writes : seen.invocations;
    for (let nth = 1 + (offset % STRIDE); nth <= points; nth += STRIDE) yield [kind, nth];
  }
}

const WHOLE = {
  chain: [["charge order", "reserve order"]],
  branches: [["charge order", "reserve order"]],
  list: [["charge order", "reserve a", "reserve b"]],
  // Each item is a saga of its own.
  items: [["reserve a", "reserve b"], ["reserve a"], ["reserve b"]],
  resource: [["charge order"]],
};

const cases = Object.keys(WHOLE).flatMap((name) => [true, false].map((ships) => ({ name, ships })));

test.for(cases)(
  "with a fault anywhere in $name, where shipping works: $ships, the ledger ends whole or empty",
  { timeout: 3_600_000 },
  async ({ name, ships }) => {
    await using job = await withLedger(name, 10);
    if (!ships) job.world.refuses.add("ship");
    const { seen } = await run(job, "undisturbed");
    const struck = [...faultsIn(seen)];
    for (const [kind, nth] of struck) {
      const runId = `${kind} ${nth}`;
      const { outcome } = await run(job, runId, kind, nth);
      const story = () =>
        `${runId}: ${JSON.stringify([outcome?.status, outcome?.error?.name, job.ledgerOf(runId).calls])}`;
      // What a failed acquire has made is unknown until its next try, which has the same key.
      const isSettled = kind !== "kill" && outcome?.error?.name !== "UndoFailed" && outcome?.error?.stage !== "open";
      if (isSettled) expect([[], ...WHOLE[name]], story()).toContainEqual(job.standing(runId));
      let last = outcome ?? (await job.run("order", { runId }));
      // Waiting out a dead Lambda may use up the time of one resume.
      for (let resumes = 0; last.status !== "SUCCEEDED" && (resumes === 0 || last.status === "TIMED_OUT"); resumes++) {
        expect(resumes, story()).toBeLessThan(20);
        last = await job.resume(runId);
      }
      await job.cloud.drain();
      expect(last.error?.message, story()).toBe(ships ? undefined : "ship refused");
      expect(job.standing(runId), story()).toEqual(ships ? WHOLE[name][0] : []);
      expect(job.ledgerOf(runId).wrongs, story()).toEqual([]);
    }
    console.info(`${struck.length} faults in ${name}`);
  },
);

test("with a fault anywhere in a resume that abandons a saga, it ends undone", { timeout: 3_600_000 }, async () => {
  await using job = await withLedger("ifWanted", 10);
  async function abandon(runId: string, kind?: string, nth?: number) {
    job
      .replace("kept", () => "order")
      .world.refuses.add("ship")
      .add("refund");
    expect((await job.run("order", { runId })).error.name).toBe("UndoFailed");
    job.replace("kept", () => "").world.refuses.clear();
    const resume = () => job.resume(runId, { from: "kept" });
    let { outcome, seen } = await run(job, runId, kind, nth, resume);
    for (let resumes = 0; outcome?.status !== "SUCCEEDED" && resumes < 20; resumes++) outcome = await resume();
    await job.cloud.drain();
    expect([outcome.output, job.standing(runId), job.ledgerOf(runId).wrongs], runId).toEqual(["", [], []]);
    return seen;
  }
  const struck = [...faultsIn(await abandon("undisturbed"))];
  for (const [kind, nth] of struck) await abandon(`${kind} ${nth}`, kind, nth);
  console.info(`${struck.length} faults in an abandoned saga`);
});
