// Measures the built package beside its peers, and prints the results as Markdown. See docs/performance.md.

import { availableParallelism, cpus, loadavg, totalmem, type } from "node:os";
import { Argument, Command } from "commander";
import { duration, type Findings, type Verdict, verdictTable } from "./harness/report.ts";
import { type Sampling, Workspace } from "./harness/workspace.ts";
import { bills } from "./sections/bills.ts";
import { coldStart } from "./sections/cold-start.ts";
import { editLoop } from "./sections/edit-loop.ts";
import { inProcess } from "./sections/in-process.ts";
import { largeValues } from "./sections/large-values.ts";
import { limits } from "./sections/limits.ts";
import { lists } from "./sections/lists.ts";
import { longLoops } from "./sections/long-loops.ts";
import { longRun } from "./sections/long-run.ts";
import { loops } from "./sections/loops.ts";
import { page } from "./sections/page.ts";
import { queues } from "./sections/queues.ts";
import { storedRuns } from "./sections/stored-runs.ts";
import { synthesis } from "./sections/synthesis.ts";
import { testing } from "./sections/testing.ts";
import { wide } from "./sections/wide.ts";

const SECTIONS: Record<string, readonly [title: string, measure: (workspace: Workspace) => Promise<Findings>]> = {
  synthesis: ["Synthesis", synthesis],
  "cold-start": ["Cold start", coldStart],
  bills: ["Bills", bills],
  lists: ["Lists", lists],
  loops: ["Loops", loops],
  limits: ["Limits", limits],
  queues: ["Queues", queues],
  "edit-loop": ["The edit loop", editLoop],
  testing: ["Tests", testing],
  "in-process": ["In process", inProcess],
  "large-values": ["Large values", largeValues],
  wide: ["Small and large jobs", wide],
  "stored-runs": ["Stored runs", storedRuns],
  "long-loops": ["Looking into a long loop", longLoops],
  "long-run": ["Looking into a long run", longRun],
  page: ["The page", page],
};

function describeMachine(): string {
  const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${hardware}, ${type()}, Node ${process.versions.node}. Load at the start: ${loadavg()[0]?.toFixed(1)}.`;
}

async function bench(names: readonly string[], sampling: Sampling): Promise<void> {
  const machine = describeMachine();
  const workspace = await Workspace.create(sampling);
  const verdicts: Verdict[] = [];
  const details: string[] = [];
  for (const [name, [title, measure]] of Object.entries(SECTIONS)) {
    if (names.length > 0 && !names.includes(name)) continue;
    const start = performance.now();
    try {
      const findings = await measure(workspace);
      verdicts.push(...findings.verdicts);
      details.push(`### ${title}`, ...findings.tables);
      console.error(`Measured ${name} in ${duration(performance.now() - start)}.`);
    } catch (error) {
      // The other sections' minutes are not lost to one that cannot run here.
      console.error(`Could not measure ${name}.`, error);
      details.push(`### ${title}`, "Not measured: it failed.");
      process.exitCode = 1;
    }
  }
  const summary = verdicts.length > 0 ? [verdictTable(verdicts)] : [];
  const samples = sampling.quick ? " One sample each." : "";
  console.log(["## Results", machine + samples, ...summary, ...details].join("\n\n"));
}

await new Command("npm run bench --")
  .addArgument(new Argument("[sections...]", "what to measure (default: all)").choices(Object.keys(SECTIONS)))
  .option("--quick", "take one sample of each figure")
  .option("--cells <count>", "how many cells of the grid of lists to run (default: 24, or 4 with --quick)", Number)
  .action(bench)
  .parseAsync();
