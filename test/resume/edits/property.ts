// `CASES` and `SEED` choose the batch, and `CASE` some cases, such as `1-7,2-40`: see `npm run test:edits`.
import { afterAll, expect, test, vi } from "vitest";
import { startHost } from "./deploy.ts";
import { trial } from "./trial.ts";

const PER_TEST = 20;

/** Declares the tests of some random cases. */
export function testEdits(defaults: { seed: number; cases: number }): void {
  const { SEED = defaults.seed, CASES = defaults.cases, CASE } = process.env;
  const seeds = CASE ? CASE.split(",") : Array.from({ length: Number(CASES) }, (_, index) => `${SEED}-${index}`);
  const endings: Record<string, number> = {};
  afterAll(() => {
    if (process.env.CASES) console.info(endings);
  });

  test.for(seeds.filter((_, index) => index % PER_TEST === 0))(
    "resumes after random edits, from case %s on",
    async (first) => {
      // The handlers run in this process, and write their log lines to it.
      using _silence = vi.spyOn(process.stdout, "write").mockReturnValue(true);
      await using host = await startHost();
      for (const seed of seeds.slice(seeds.indexOf(first)).slice(0, PER_TEST)) {
        const { ending, faults, story } = await trial(host, seed);
        endings[ending] = (endings[ending] ?? 0) + 1;
        expect.soft(faults, story).toEqual([]);
      }
    },
  );
}
