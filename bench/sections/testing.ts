import { chainJob, listJob } from "../harness/jobs.ts";
import type { Sample } from "../harness/measure.ts";
import { node22 } from "../harness/node22.ts";
import { type Findings, lowerBy, sampleTable, type Verdict } from "../harness/report.ts";
import type { Workspace } from "../harness/workspace.ts";

const CASES = [
  { name: "10-stage chain", source: chainJob(10), work: { stages: 10 } },
  { name: "1,000-item map", source: listJob(1), work: { stages: 1, items: 1000 } },
];

/** A warm run through stepline/testing, beside the durable functions test runner on the same Node. */
export async function testing(workspace: Workspace): Promise<Findings> {
  const node = await node22();
  const rows: Record<string, Sample> = {};
  const verdicts: Verdict[] = [];
  for (const { name, source, work } of CASES) {
    const request = {
      file: workspace.write("testing/job.js", source),
      work,
      warmUps: 5,
      samples: workspace.samples(15),
    };
    const ours = await workspace.ask<Sample>("test-runs", request, node);
    const real = await workspace.ask<Sample>("durable", request, node);
    const skipping = await workspace.ask<Sample>("durable", { ...request, skipTime: true }, node);
    rows[`${name}: stepline`] = ours;
    rows[`${name}: durable functions test runner`] = real;
    rows[`${name}: durable functions test runner, \`skipTime\``] = skipping;
    const best = Math.min(real.wallMs, skipping.wallMs);
    verdicts.push(lowerBy(2, `Warm test run, ${name}, against the durable functions runner`, ours.wallMs, best));
  }
  return { verdicts, tables: [sampleTable("Warm test run", rows)] };
}
