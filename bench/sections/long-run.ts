import { jobSource } from "../harness/jobs.ts";
import { compare, type Sample } from "../harness/measure.ts";
import { count, duration, type Findings, sampleTable, times } from "../harness/report.ts";
import type { Workspace } from "../harness/workspace.ts";

const ITEMS = 200_000;
const FEW = 10;
const TARGET_MS = 1000;

const STAGES = {
  list: "(length) => Array.from({ length }, (_, id) => ({ id, sku: 'sku-' + id }))",
  check: "({ id }) => { if (id % 1000 === 7) throw new RangeError('Item ' + id + ' is out of stock'); return id; }",
  total: "({ succeeded }) => succeeded.length",
};

/** The commands that look into one run with a long list, of which one item in a thousand has failed. */
export async function longRun(workspace: Workspace): Promise<Findings> {
  const pipeline = "list.pipe(eachPar(50, check, { tolerate: { count: 1000 } }), total)";
  const file = workspace.write("long/job.js", jobSource(STAGES, pipeline));
  const timed =
    (command: string, ...args: string[]) =>
    (): Promise<Sample> =>
      workspace.timeCli(command, file, ...args, "--state-dir", workspace.path("long/state"));
  await timed("run", "--run-id", "short", "--input", String(FEW))();
  await timed("run", "--run-id", "long", "--input", String(ITEMS))();
  const item = ["long", "check", "--item", String(ITEMS / 2)];
  const samples = await compare(workspace.samples(5), {
    [`show, of ${FEW} items`]: timed("show", "short"),
    show: timed("show", "long"),
    "get --input": timed("get", ...item, "--input"),
    invoke: timed("invoke", ...item),
    logs: timed("logs", "long"),
  });
  const [ours, short] = [samples.show, samples[`show, of ${FEW} items`]].map((sample) => sample?.wallMs) as [
    number,
    number,
  ];
  const verdict = {
    work: `\`show\` of ${count(ITEMS)} items, beside ${FEW}`,
    ours: duration(ours),
    peer: duration(short),
    result: `${times(ours / short)} as much`,
    target: `at most ${duration(TARGET_MS)}`,
    met: ours <= TARGET_MS,
  };
  return { verdicts: [verdict], tables: [sampleTable(`Command, on ${count(ITEMS)} items`, samples)] };
}
