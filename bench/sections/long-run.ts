import { ITEM_KINDS, type ItemKind, longListJob } from "../harness/long-lists.ts";
import { compare, type Sample } from "../harness/measure.ts";
import { count, duration, type Findings, joined, sampleTable, times } from "../harness/report.ts";
import type { Workspace } from "../harness/workspace.ts";

const ITEMS = 200_000;
const FEW = 10;
const TARGET_MS = 1000;

async function commandsOn(workspace: Workspace, kind: ItemKind): Promise<Findings> {
  const file = workspace.write(`long/${kind}.js`, longListJob(kind));
  const timed =
    (command: string, ...args: string[]) =>
    (): Promise<Sample> =>
      workspace.timeCli(command, file, ...args, "--state-dir", workspace.path(`long/${kind}`));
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
    work: `\`show\` of ${count(ITEMS)} ${kind} items, beside ${FEW}`,
    ours: duration(ours),
    peer: duration(short),
    result: `${times(ours / short)} as much`,
    target: `at most ${duration(TARGET_MS)}`,
    met: ours <= TARGET_MS,
  };
  return { verdicts: [verdict], tables: [sampleTable(`Command, on ${count(ITEMS)} ${kind} items`, samples)] };
}

/** The commands that look into one run with a long list. */
export async function longRun(workspace: Workspace): Promise<Findings> {
  const findings: Findings[] = [];
  for (const kind of ITEM_KINDS) findings.push(await commandsOn(workspace, kind));
  return joined(findings);
}
