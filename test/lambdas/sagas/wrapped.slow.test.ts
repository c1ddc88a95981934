// A saga is left under way, an edit changes what lies around it, and the run is stopped or resumed in each way.
import { expect, test } from "vitest";
import { stepOf } from "../lists/harness.ts";
import { withLedger } from "./ledger.ts";

const SHAPES =
  "bare inSaga inWiderSaga inResource inBoth inRetry inRetriedResource inBranch inHandledSaga nested".split(" ");
const STRIDE = Number(process.env.STRIDE ?? 13);
const edits = SHAPES.flatMap((from) => SHAPES.map((to) => [from, to])).filter(
  (_, index) => index % STRIDE === 1 % STRIDE,
);

const LEFT = {
  "cut off": async (job, runId) => {
    job.intercept.invoke = async (name, _payload, proceed) => {
      if (stepOf(name) !== "ship") return proceed();
      await job.stop(runId, { now: true });
      throw new Error("never started");
    };
    await job.run("order", { runId });
    await job.cloud.drain();
    job.intercept.invoke = undefined;
  },
  "half undone": (job, runId) => {
    job.world.refuses = new Set(["ship", "release"]);
    return job.run("order", { runId });
  },
};
const WAYS = [
  { stops: true },
  {},
  { refuses: "ship" },
  { from: "kept" },
  { from: "kept", refuses: "reserve" },
  { from: "kept", refuses: "open" },
];

test.for(edits)("%s, edited to %s, ends complete or undone", async ([from, to]) => {
  await using job = await withLedger(from);
  const cases = Object.keys(LEFT).flatMap((left) =>
    WAYS.map((way, index) => ({ left, way, runId: `${left.replace(" ", "-")}-${index}` })),
  );
  for (const { left, runId } of cases) await LEFT[left](job, runId);
  const edited = await job.edited(to);
  const refused = [];
  for (const { way, runId } of cases) {
    job.world.refuses = new Set([way.refuses]);
    const { problems } = await edited.resume(runId, { from: way.from, dryRun: true });
    // To accept the loss of an undo is to ask for half a saga, and a stop accepts nothing.
    if (problems.some(({ reason }) => way.stops || reason === "undo")) {
      refused.push(runId);
      continue;
    }
    const accept = problems.map(({ step }) => step);
    const outcome = way.stops ? await edited.stop(runId) : await edited.resume(runId, { from: way.from, accept });
    const ends =
      outcome?.status === "SUCCEEDED" && !(to === "inHandledSaga" && ["ship", "reserve"].includes(way.refuses));
    expect(job.standing(runId), runId).toEqual(ends ? ["charge order", "reserve order"] : []);
    job.world.refuses.clear();
    if (outcome?.status !== "SUCCEEDED") {
      await edited.resume(runId);
      expect(job.standing(runId), runId).toEqual(["charge order", "reserve order"]);
    }
    expect(job.ledgerOf(runId).wrongs, runId).toEqual([]);
  }
  const restored = await job.edited(from);
  job.world.refuses.clear();
  for (const runId of refused) {
    await restored.stop(runId);
    expect(job.standing(runId), runId).toEqual([]);
  }
});
