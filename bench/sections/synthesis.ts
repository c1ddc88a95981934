import { chainJob } from "../harness/jobs.ts";
import { compare, type Sample } from "../harness/measure.ts";
import { type Findings, lowerBy, sampleTable, type Verdict } from "../harness/report.ts";
import { ourApp, peerApp, synthesize } from "../harness/synthesize.ts";
import type { Workspace } from "../harness/workspace.ts";

const CASES = [
  { stages: 10, target: 2 },
  { stages: 50, target: 4 },
];

/** Synthesis of a chain, beside a NodejsFunction for each stage and beside no bundling at all. */
export async function synthesis(workspace: Workspace): Promise<Findings> {
  const rows: Record<string, Sample> = {};
  const verdicts: Verdict[] = [];
  for (const { stages, target } of CASES) {
    const timed = (app: string[]) => (): Promise<Sample> => synthesize(workspace, app, workspace.path("cdk.out"));
    const { ours, peer, floor } = await compare(workspace.samples(3), {
      ours: timed(ourApp(workspace, `synthesis/ours-${stages}`, chainJob(stages))),
      peer: timed(peerApp(workspace, `synthesis/peer-${stages}`, stages, "defaults")),
      floor: timed(peerApp(workspace, `synthesis/peer-${stages}`, stages, "none")),
    });
    rows[`${stages} stages: stepline`] = ours;
    rows[`${stages} stages: NodejsFunction`] = peer;
    rows[`${stages} stages: plain CDK with no bundling`] = floor;
    verdicts.push(lowerBy(target, `Synthesis, ${stages} stages, against NodejsFunction`, ours.wallMs, peer.wallMs));
  }
  return { verdicts, tables: [sampleTable("Synthesis", rows)] };
}
