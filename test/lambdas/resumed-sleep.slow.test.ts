import { testJob } from "stepline/testing";
import { expect, test } from "vitest";
import * as jobs from "./sleep-jobs.ts";

const TEN_MINUTES = 600_000;
const EDITS = ["alone", "listed", "looped", "nested"].flatMap((place) => [
  [place, "Shorter", 120] as const,
  [place, "Longer", 180] as const,
]);

const exported = (exportName: string) =>
  [{ ...jobs }[exportName], { entry: { file: `${import.meta.dirname}/sleep-jobs.ts`, exportName } }] as const;

test.each(EDITS)("a resume counts an edited sleep from when it began: %s, %s", async (place, edit, minutes) => {
  await using job = await testJob(...exported(place));
  const start = job.clock.now();
  expect((await job.run([1], { runId: "r" })).status).toBe("TIMED_OUT");
  const edited = await job.redeploy(...exported(place + edit));
  const woke: number[] = [];
  edited.replace("wake", () => woke.push(Math.round((job.clock.now() - start) / TEN_MINUTES) * 10));
  expect((await edited.resume("r")).status).toBe("SUCCEEDED");
  expect(woke).toEqual([minutes]);
});
