import { jobSource } from "../harness/jobs.ts";
import { compare, type Sample } from "../harness/measure.ts";
import { count, duration, type Findings, sampleTable } from "../harness/report.ts";
import type { Workspace } from "../harness/workspace.ts";

const FULL = { rounds: 100_000, pages: 2000 };
const QUICK = { rounds: 1100, pages: 22 };
const TARGET_MS = 1000;

const LOOP = jobSource({ step: "(left) => left - 1" }, "loop(step, { until: (left) => left === 0, maxRounds: 1e6 })");
const PAGES = jobSource(
  {
    fetchPage: "(left) => ({ page: Array.from({ length: 1000 }, (_, id) => id), next: left > 1 ? left - 1 : null })",
    check: "(id) => id",
  },
  "paginate(fetchPage, eachPar(50, check).map((checked) => checked.length))",
);

/** `show` on a loop of many rounds, and on one of many pages that each hold a list. */
export async function longLoops(workspace: Workspace): Promise<Findings> {
  const { rounds, pages } = workspace.samples(2) > 1 ? FULL : QUICK;
  async function shown(name: string, source: string, size: number): Promise<() => Promise<Sample>> {
    const file = workspace.write(`${name}/job.js`, source);
    const state = ["--state-dir", workspace.path(`${name}/state`)];
    await workspace.timeCli("run", file, "--run-id", "long", "--input", String(size), ...state);
    return () => workspace.timeCli("show", file, "long", ...state);
  }
  const samples = await compare(workspace.samples(5), {
    [`${count(rounds)} rounds`]: await shown("rounds", LOOP, rounds),
    [`${count(pages)} pages of 1,000 items`]: await shown("pages", PAGES, pages),
  });
  const verdicts = Object.entries(samples).map(([size, { wallMs }]) => ({
    work: `\`show\` of ${size}`,
    ours: duration(wallMs),
    peer: "",
    result: "",
    target: `at most ${duration(TARGET_MS)}`,
    met: wallMs <= TARGET_MS,
  }));
  return { verdicts, tables: [sampleTable("`show` of a loop", samples)] };
}
